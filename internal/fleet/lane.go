package fleet

import "cmp"

// Lane is a class of agent: the jobs it accepts and the task role it runs with.
type Lane string

// The lanes.
const (
	LanePlan            Lane = "plan"
	LaneApply           Lane = "apply"
	LaneBackground      Lane = "background"
	LaneBackgroundApply Lane = "background_apply" // background jobs that need the apply role
	LaneDrift           Lane = "assessment"       // apart, so that no backlog of these stands before a person's job
	LaneTrial           Lane = "trial"            // registers and takes no job, to prove that a pool works
)

// Lanes lists every lane.
func Lanes() []Lane {
	return []Lane{LaneApply, LanePlan, LaneBackground, LaneBackgroundApply, LaneDrift, LaneTrial}
}

// Background reports whether the lane's jobs are other than plans and applies.
func (l Lane) Background() bool {
	return l == LaneBackground || l == LaneBackgroundApply || l == LaneDrift
}

// OfRun reports whether the lane's jobs are plans or applies.
func (l Lane) OfRun() bool { return l == LanePlan || l == LaneApply }

// JobType is a value of the agent's accept option.
type JobType string

// The job types.
const (
	JobPlan           JobType = "plan"
	JobApply          JobType = "apply"
	JobAssessment     JobType = "assessment"
	JobPolicy         JobType = "policy"
	JobTest           JobType = "test"
	JobQuery          JobType = "query"
	JobIngress        JobType = "ingress"
	JobStackPrepare   JobType = "stack_prepare"
	JobStackPlan      JobType = "stack_plan"
	JobStackApply     JobType = "stack_apply"
	JobStackAggregate JobType = "stack_aggregate_outputs"
	JobSourceBundle   JobType = "source_bundle"
	JobNone           JobType = "none"
)

// BackgroundJobs lists the types that a pool may serve besides plans and applies.
func BackgroundJobs() []JobType {
	return []JobType{
		JobAssessment, JobPolicy, JobTest, JobQuery, JobIngress,
		JobStackPrepare, JobStackPlan, JobStackApply, JobStackAggregate, JobSourceBundle,
	}
}

// Lane is the lane that serves this type of job.
func (j JobType) Lane() Lane {
	switch j {
	case JobPlan:
		return LanePlan
	case JobApply:
		return LaneApply
	case JobStackApply:
		return LaneBackgroundApply
	case JobAssessment:
		return LaneDrift
	case JobNone:
		return LaneTrial
	default:
		return LaneBackground
	}
}

var jobNouns = map[JobType]string{
	JobPlan:           "plan",
	JobApply:          "apply",
	JobAssessment:     "drift check",
	JobPolicy:         "policy check",
	JobTest:           "module test",
	JobQuery:          "query",
	JobIngress:        "VCS fetch",
	JobStackPrepare:   "stack preparation",
	JobStackPlan:      "stack plan",
	JobStackApply:     "stack apply",
	JobStackAggregate: "stack output job",
	JobSourceBundle:   "stack source bundle",
}

// Noun is what people call a job of this type.
func (j JobType) Noun() string { return cmp.Or(jobNouns[j], "background job") }
