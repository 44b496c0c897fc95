package ticket

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
)

// ReportFormat is the version of the reports that this runner writes. Later versions may only add fields.
const ReportFormat = 1

// Limits of a report.
const (
	MaxReportedProviders = 24
	MaxLastLines         = 5
	maxText              = 300     // bytes of a line or an error
	maxMiB               = 1 << 24 // far above any task's memory or disk
	maxWorkMillis        = 600_000
	maxKills             = 1000
	maxExitCode          = 255
	maxReportLine        = 64 << 10
)

// Report is what a runner says of its task in its last log line. A job can forge it, so it may inform history,
// advice and what to cache, but never justifies force or frees a limit.
type Report struct {
	// Format is 0 in history of format 1, whose peak memory counts the file cache.
	Format int `json:"v,omitempty"`

	// These are from the agent's log. RunID is the job's id, which begins with "run-" only for a run's jobs.
	RunID     string        `json:"run_id,omitempty"`
	JobType   fleet.JobType `json:"job_type,omitempty"`
	Workspace string        `json:"workspace,omitempty"`

	PeakMemoryMiB int `json:"peak_memory_mib,omitempty"` // the whole job, without the file cache
	PeakDiskMiB   int `json:"peak_disk_mib,omitempty"`
	OOMKills      int `json:"oom_kills,omitempty"` // processes killed for lack of memory, such as one provider

	WorkMillis int `json:"work_ms,omitempty"` // see Ticket.TimeWork

	HookRan      bool          `json:"hook_ran,omitempty"`
	NoLockFile   bool          `json:"no_lock_file,omitempty"`   // the working directory came with none
	NoWorkingDir bool          `json:"no_working_dir,omitempty"` // the cache is on, but its folder was not found
	Providers    []ProviderUse `json:"providers,omitempty"`

	Agent *AgentEnd `json:"agent,omitempty"` // nil if the runner did not try to start one

	FillError string `json:"fill_error,omitempty"` // with ExitFillFailed
}

// ProviderUse is a version that the job locked or, with no lock file, that `init` chose.
type ProviderUse struct {
	ProviderVersion
	Outcome CacheOutcome `json:"outcome"`
	Damaged bool         `json:"damaged,omitempty"` // a miss because the stored copy is unusable: fill it again
}

// CacheOutcome says whether the cache had a locked version ready.
type CacheOutcome string

// The outcomes. Only CacheHit and CacheMiss are reasons to store a version.
const (
	CacheHit  CacheOutcome = "hit"
	CacheMiss CacheOutcome = "miss"
	// CacheSkipped means that the cache is off, that it has no source for the version, that the working directory is
	// unknown, or that the version came with the image, a bundle or the configuration.
	CacheSkipped CacheOutcome = "skipped"
)

// AgentEnd is how the agent's process ended.
type AgentEnd struct {
	ExitCode  int      `json:"exit_code"`            // 128 plus the signal's number if a signal killed it
	Signaled  bool     `json:"signaled,omitempty"`   // the runner sent it its one signal
	JobSeen   bool     `json:"job_seen,omitempty"`   // its log or the hook showed a job
	LastLines []string `json:"last_lines,omitempty"` // only if it ended without a job
}

// closingLine is the runner's last log line.
type closingLine struct {
	RunnerLine
	Report *Report `json:"report"`
}

// ReportLines is how many last lines hold the report, even if a process that outlived the job wrote after it.
const ReportLines = 5

// ParseReport finds the last report among a task's last log lines, oldest first, and cleans it.
func ParseReport(lastLines []string) (Report, bool) {
	for _, text := range slices.Backward(lastLines) {
		var line closingLine
		if len(text) > maxReportLine || json.Unmarshal([]byte(text), &line) != nil || line.Message != LogFinished {
			continue
		}
		if line.Report != nil {
			return line.Report.Clean(), true
		}
	}
	return Report{}, false
}

var (
	runIDForm     = regexp.MustCompile(`^[a-z]{2,10}-[0-9A-Za-z]{1,40}$`)
	workspaceForm = regexp.MustCompile(`^[A-Za-z0-9_-]{1,90}$`)
	jobTypeForm   = regexp.MustCompile(`^[a-z_]{1,40}$`)
)

// Clean drops what is malformed, and bounds the rest.
func (r Report) Clean() Report {
	if !runIDForm.MatchString(r.RunID) {
		r.RunID = ""
	}
	if !jobTypeForm.MatchString(string(r.JobType)) {
		r.JobType = ""
	}
	if !workspaceForm.MatchString(r.Workspace) {
		r.Workspace = ""
	}
	r.Format = bound(r.Format, ReportFormat)
	r.PeakMemoryMiB, r.PeakDiskMiB = bound(r.PeakMemoryMiB, maxMiB), bound(r.PeakDiskMiB, maxMiB)
	r.WorkMillis = bound(r.WorkMillis, maxWorkMillis)
	r.OOMKills = bound(r.OOMKills, maxKills)
	r.Providers = cleanProviders(r.Providers)
	r.FillError = cleanText(r.FillError)
	if r.Agent != nil {
		r.Agent = new(r.Agent.clean())
	}
	return r
}

func (a AgentEnd) clean() AgentEnd {
	lines := a.LastLines[max(0, len(a.LastLines)-MaxLastLines):]
	a.ExitCode, a.LastLines = bound(a.ExitCode, maxExitCode), nil
	for _, line := range lines {
		a.LastLines = append(a.LastLines, cleanText(line))
	}
	return a
}

func cleanProviders(reported []ProviderUse) (kept []ProviderUse) {
	for _, use := range reported {
		known := slices.Contains([]CacheOutcome{CacheHit, CacheMiss, CacheSkipped}, use.Outcome)
		repeated := slices.ContainsFunc(kept, func(k ProviderUse) bool {
			return k.ProviderVersion == use.ProviderVersion
		})
		if known && !repeated && use.Valid() && len(kept) < MaxReportedProviders {
			kept = append(kept, use)
		}
	}
	return kept
}

func cleanText(text string) string {
	text = fleet.Plain(text)
	return strings.ToValidUTF8(text[:min(len(text), maxText)], "")
}

func bound(value, most int) int { return min(max(value, 0), most) }
