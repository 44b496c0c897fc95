package fleet

// The values of all three kinds of reason appear in logs, the ledger and JSON output, so they never change.

// StartReason is why a task is started, or released to start its agent.
type StartReason string

// The reasons to start a task.
const (
	StartQueued  StartReason = "queued"  // a job is queued
	StartNear    StartReason = "near"    // a run is about to queue a job
	StartAhead   StartReason = "ahead"   // a job is forecast
	StartSpare   StartReason = "spare"   // the pool is warm
	StartStandby StartReason = "standby" // the pool's schedule asks for it
	StartScout   StartReason = "scout"   // there may be a job that TFE does not announce
	StartFill    StartReason = "fill"    // the provider cache lacks a version
	StartAdopted StartReason = "adopted" // the task was found running, and the ledger lacked it
	StartShadow  StartReason = "shadow"  // a pool in shadow mode would have started it
)

// WaitReason is why a run is where it is.
type WaitReason string

// The reasons that lie with TFE or a person.
const (
	WaitBehindRun     WaitReason = "behind_another_run"
	WaitPerson        WaitReason = "waiting_for_person"
	WaitNotOurs       WaitReason = "not_our_pool"
	WaitConcurrency   WaitReason = "tfe_concurrency"
	WaitUnknownStatus WaitReason = "unknown_status"
	WaitInTFE         WaitReason = "in_tfe" // TFE is fetching, checking or waiting for run tasks
	WaitRunning       WaitReason = "running"
	WaitFinished      WaitReason = "finished"
)

// The reasons that lie with Dayfly. A job can also wait because launches fail: see EndReason.AsWait.
const (
	WaitCap            WaitReason = "cap"
	WaitLicence        WaitReason = "licence_limit"
	WaitVCPULimit      WaitReason = "vcpu_limit"
	WaitPaused         WaitReason = "paused"
	WaitShadow         WaitReason = "shadow"
	WaitBooting        WaitReason = "booting"
	WaitAgentStarting  WaitReason = "agent_starting"    // a task has booted, and its agent is about to ask for work
	WaitUnproven       WaitReason = "trying_new_setup"  // no agent has registered since the image or network changed
	WaitPolicyNotTaken WaitReason = "policy_not_served" // the pool's settings leave policy evaluations out
	WaitTypeNotTaken   WaitReason = "type_not_served"   // they leave out a stack's, a test's or a query's type of job
	WaitLedgerFull     WaitReason = "ledger_full"
)

// EndReason is how a launch ended, or why Dayfly asked it to.
type EndReason string

// How a launch ends well.
const (
	EndDidJob    EndReason = "did_job"
	EndIdle      EndReason = "idle"
	EndDismissed EndReason = "dismissed"
	EndFilled    EndReason = "filled" // it stored a provider
	EndShadow    EndReason = "shadow"
)

// How a launch fails.
const (
	EndQuota            EndReason = "vcpu_quota"
	EndNoCapacity       EndReason = "no_capacity"
	EndLaunchRejected   EndReason = "launch_rejected"
	EndImagePull        EndReason = "image_pull"
	EndStartFailed      EndReason = "start_failed"
	EndReleaseFailed    EndReason = "release_failed" // no token, secret or ticket could be had
	EndUnregistered     EndReason = "registration_refused"
	EndTicketUnreadable EndReason = "ticket_unreadable"
	EndNoJob            EndReason = "exited_without_job" // the agent left early, and TFE knows of no job of its
	EndOutOfMemory      EndReason = "out_of_memory"
	EndInterrupted      EndReason = "spot_interrupted"
	EndDied             EndReason = "died"
	EndVanished         EndReason = "vanished" // ECS has no record of the task
	EndFillFailed       EndReason = "fill_failed"
)

// Why a MicroVM is refused. No job waits for these, as it gets a Fargate task.
const (
	EndMicroVMQuota     EndReason = "microvm_quota"
	EndMicroVMThrottled EndReason = "microvm_throttled"
)

// Why Dayfly dismisses or stops a task.
const (
	EndUnneeded      EndReason = "unneeded"
	EndMakeRoom      EndReason = "make_room"
	EndParkedTooLong EndReason = "parked_too_long"
	EndBootTimeout   EndReason = "boot_timeout"
	EndPaused        EndReason = "paused"
	EndAdopted       EndReason = "adopted"
	EndJobOver       EndReason = "job_over"
	EndTimeLimit     EndReason = "time_limit"
)

// AsWait is the reason that a job waits while launches end in this way.
func (e EndReason) AsWait() WaitReason { return WaitReason(e) }

// OfFailure reports whether a job waits because launches fail, as opposed to a limit or TFE holding it back.
func (w WaitReason) OfFailure() bool {
	switch EndReason(w) {
	case EndQuota, EndNoCapacity, EndLaunchRejected, EndImagePull, EndStartFailed, EndReleaseFailed, EndUnregistered,
		EndTicketUnreadable, EndNoJob, EndOutOfMemory, EndInterrupted, EndDied, EndVanished, EndBootTimeout:
		return true
	default:
		return false
	}
}

// Clean reports whether a launch that ended in this way had no fault.
func (e EndReason) Clean() bool {
	return e == EndDidJob || e == EndIdle || e == EndDismissed || e == EndFilled || e == EndShadow
}

// TaskOnItsWay reports whether the job waits only for a task to boot or its agent to start.
func (w WaitReason) TaskOnItsWay() bool { return w == WaitBooting || w == WaitAgentStarting }
