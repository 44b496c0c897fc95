package fleet

import "time"

// TaskRequest is everything that goes into RunTask. Equal requests must give identical calls, with the
// launch's id as the client token, so that a replay starts nothing new.
type TaskRequest struct {
	Launch  LaunchID
	Pool    Pool
	Role    string
	Subnets []string // the pool's, or one of them after a capacity refusal
}

// TaskStatus is a task's life in three steps.
type TaskStatus string

// The task statuses.
const (
	TaskBooting TaskStatus = "booting"
	TaskRunning TaskStatus = "running" // includes winding down
	TaskStopped TaskStatus = "stopped"
)

// Task is a task as ECS showed it.
type Task struct {
	ID     string // the ARN
	Launch LaunchID
	Pool   string
	Status TaskStatus
	CPU    int
	Memory int

	CreatedAt time.Time
	PullAt    time.Time // the image pull began, and with it the bill
	PulledAt  time.Time
	StartedAt time.Time
	StoppedAt time.Time

	// Of a stopped task. Failure is set when ECS, not the runner, ended it: ReasonImagePull,
	// ReasonStartFailed or ReasonOutOfMemory.
	Exited   bool
	ExitCode int
	Failure  Reason
	Message  string
}
