package cost

import (
	"cmp"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

// TotalOf is a launch's part in its day's totals. One that has not ended, or that ECS refused, has none.
func TotalOf(launch ledger.Launch) (total ledger.Total, counts bool) {
	if refused := launch.Task == "" && launch.Outcome != fleet.EndShadow; refused || launch.EndedAt.IsZero() {
		return total, false
	}
	spec := launch.Spec
	total = ledger.Total{
		Tasks: 1, FirstAt: cmp.Or(launch.RequestedAt, launch.EndedAt), LastAt: launch.EndedAt,
		Billed: BilledFor(launch, launch.EndedAt),
	}
	total.Pool = launch.Pool
	total.Spec = fleet.TaskSpec{
		Setup: fleet.Setup{PublicIP: spec.PublicIP},
		Arch:  spec.Arch, CPU: spec.CPU, Memory: spec.Memory, Disk: spec.Disk, Spot: spec.Spot, MicroVM: spec.MicroVM,
	}
	switch {
	case launch.Outcome == fleet.EndShadow:
		total.Purpose = ledger.PurposeShadow
	case launch.Fills():
		total.Purpose = ledger.PurposeFill
	case launch.BusyAt.IsZero():
		total.Purpose = ledger.PurposeNoJob
	default:
		total.Purpose, total.Type = ledger.PurposeJob, launch.JobType()
		total.Subject, total.Project = launch.Job.Subject(), launch.Job.Project
		countTimes(&total, launch)
		countUse(&total, launch)
	}
	return total, true
}

func countTimes(total *ledger.Total, launch ledger.Launch) {
	ran := min(max(billedUntil(launch, launch.EndedAt).Sub(launch.PullAt), 0), total.Billed)
	total.Minimum = total.Billed - ran
	if !launch.BootedAt.IsZero() && launch.ReleasedAt.After(launch.BootedAt) {
		total.Parked = min(launch.ReleasedAt.Sub(launch.BootedAt), ran)
	}
	if wait, known := Wait(launch.Job); known {
		total.Waits, total.Waited, total.MaxWait = 1, SplitWait(launch), wait
	}
}

func countUse(total *ledger.Total, launch ledger.Launch) {
	if launch.JobFailure() != "" {
		total.Died = 1
	}
	if launch.JobFailure() == fleet.EndOutOfMemory {
		total.OOMKills = 1
	}
	if launch.Report == nil {
		return
	}
	if launch.Measured() {
		total.MemoryMiB, total.DiskMiB = []int{launch.Report.PeakMemoryMiB}, []int{launch.Report.PeakDiskMiB}
	}
	for _, provider := range launch.Report.Providers {
		switch provider.Outcome {
		case ticket.CacheHit:
			total.CacheHits++
		case ticket.CacheMiss:
			total.CacheMisses++
		default:
		}
	}
	if total.CacheHits > 0 && total.CacheMisses == 0 {
		total.CachedJobs = 1
	}
}

// billedUntil is when a task stopped, or now. One that vanished is billed until it was first missed.
func billedUntil(launch ledger.Launch, now time.Time) time.Time {
	return cmp.Or(launch.StoppedAt, launch.MissingSince, launch.EndedAt, now)
}

// BilledFor is the time that AWS charges for a launch's task, up to now if it still runs.
func BilledFor(launch ledger.Launch, now time.Time) time.Duration {
	if launch.Spec.MicroVM && !launch.PullAt.IsZero() {
		return max(billedUntil(launch, now).Sub(launch.PullAt), 0) // it has no minimum
	}
	return Billed(launch.PullAt, billedUntil(launch, now))
}

// Wait is the time from a job's being queued to its being picked up, by TFE's account.
func Wait(job ledger.TakenJob) (wait time.Duration, known bool) {
	return max(job.StartedAt.Sub(job.QueuedAt), 0), !job.QueuedAt.IsZero() && !job.StartedAt.IsZero()
}

// Dayfly sees within this long that a run which it watches has queued a job. A longer delay had another cause.
const seenWithin = 15 * time.Second

// SplitWait divides a job's wait by what its task was doing meanwhile. The parts add up to Wait. History does not
// record why a task came late, so Limit is inferred: Dayfly knew of the job, and did not act on it.
func SplitWait(launch ledger.Launch) (parts ledger.WaitParts) {
	job := launch.Job
	if wait, known := Wait(job); !known || wait == 0 {
		return parts
	}
	// The times come from three clocks, and any may be missing, so each is held between its neighbours.
	at := job.QueuedAt
	until := func(end time.Time) time.Duration {
		from := at
		if at = fleet.Later(at, end); at.After(job.StartedAt) {
			at = job.StartedAt
		}
		return at.Sub(from)
	}
	awaitDecision := func(made time.Time) {
		parts.TFE += until(slices.MinFunc([]time.Time{job.NoticedAt, made}, time.Time.Compare))
		if delay := until(made); delay > seenWithin && !job.NoticedAt.IsZero() {
			parts.Limit += delay
		} else {
			parts.TFE += delay
		}
	}
	awaitDecision(launch.RequestedAt)
	parts.Boot += until(launch.BootedAt)
	awaitDecision(launch.ReleasedAt)
	parts.Turn += until(launch.Turn.At)
	parts.Boot += until(launch.RegisteredAt)
	parts.TFE += until(job.StartedAt)
	return parts
}
