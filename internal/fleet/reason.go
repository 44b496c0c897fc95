package fleet

// Reason is a coded cause. The values appear in logs, the ledger and JSON output, so they never change.
type Reason string

// Why a task is started or released.
const (
	ReasonQueued Reason = "queued" // a job is queued
	ReasonNear   Reason = "near"   // a run is about to queue a job
	ReasonAhead  Reason = "ahead"  // a job is forecast
	ReasonSpare  Reason = "spare"
	ReasonScout  Reason = "scout" // there may be a job that TFE does not announce
	// ReasonAdopted marks a task that was found running and is not in the ledger.
	ReasonAdopted Reason = "adopted"
)

// Why a task is dismissed or stopped, or something is deleted.
const (
	ReasonUnneeded      Reason = "unneeded"
	ReasonMakeRoom      Reason = "make_room"
	ReasonParkedTooLong Reason = "parked_too_long"
	ReasonBootTimeout   Reason = "boot_timeout"
	ReasonJobOver       Reason = "job_over"
	ReasonTimeLimit     Reason = "time_limit"
	ReasonRegistered    Reason = "registered"
	ReasonEnded         Reason = "ended"
	ReasonStray         Reason = "stray"
)

// Why a run waits.
const (
	ReasonBehindRun     Reason = "behind_another_run"
	ReasonPerson        Reason = "waiting_for_person"
	ReasonNotOurs       Reason = "not_our_pool"
	ReasonCap           Reason = "cap"
	ReasonLicence       Reason = "licence_limit"
	ReasonVCPULimit     Reason = "vcpu_limit"
	ReasonConcurrency   Reason = "tfe_concurrency"
	ReasonPaused        Reason = "paused"
	ReasonShadow        Reason = "shadow"
	ReasonBooting       Reason = "booting"
	ReasonAgentStarting Reason = "agent_starting" // a booted task has been released
	ReasonUnknownStatus Reason = "unknown_status"
	ReasonInTFE         Reason = "in_tfe" // TFE is fetching, checking or waiting for run tasks
	ReasonRunning       Reason = "running"
	ReasonFinished      Reason = "finished"
)

// Why a launch failed. Each can also be why a run waits.
const (
	ReasonQuota            Reason = "vcpu_quota"
	ReasonNoCapacity       Reason = "no_capacity"
	ReasonLaunchRejected   Reason = "launch_rejected"
	ReasonImagePull        Reason = "image_pull"
	ReasonStartFailed      Reason = "start_failed"
	ReasonReleaseFailed    Reason = "release_failed" // no token, secret or ticket could be had
	ReasonUnregistered     Reason = "registration_refused"
	ReasonTicketUnreadable Reason = "ticket_unreadable"
	ReasonOutOfMemory      Reason = "out_of_memory"
	ReasonDied             Reason = "died"
	ReasonVanished         Reason = "vanished" // ECS has no record of the task
)

// How a launch ends well.
const (
	ReasonDidJob    Reason = "did_job"
	ReasonIdle      Reason = "idle"
	ReasonDismissed Reason = "dismissed"
)
