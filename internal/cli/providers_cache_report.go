package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/explain"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

// cacheReport is the result of `providers cache`.
type cacheReport struct {
	Since time.Time   `json:"since"`
	Pools []poolCache `json:"pools"`
}

type poolCache struct {
	Pool     string          `json:"pool"`
	On       bool            `json:"on"`
	Bytes    int64           `json:"bytes"`
	Versions []cachedVersion `json:"versions"` // the most used first
	Jobs     cacheJobs       `json:"jobs"`
}

type cachedVersion struct {
	ticket.ProviderVersion
	Stored  bool      `json:"stored"`
	Offered bool      `json:"offered"` // the pool's tasks get it, once it is stored
	Filling bool      `json:"filling"`
	Pending bool      `json:"pending"` // the dispatcher has yet to read a request to add or remove it
	Bytes   int64     `json:"bytes"`
	UsedAt  time.Time `json:"used_at,omitzero"`
	Problem string    `json:"problem,omitempty"` // why the last attempt to store it failed
}

// cacheJobs counts each job once, and those with no lock file once more.
type cacheJobs struct {
	Total      int `json:"total"`
	Hit        int `json:"hit"`
	Missed     int `json:"missed"`
	NoLockFile int `json:"no_lock_file"`
	NotCached  int `json:"not_cached"` // the cache was off, or could hold none of its providers
	Unknown    int `json:"unknown"`    // it left no report, or ran no hook
}

// storedProviders lists what each pool wants, and then whatever else its part of the store holds.
func (o operation) storedProviders(ctx context.Context, pools []fleet.Pool) ([]poolCache, error) {
	snapshot, err := o.Snapshot(ctx)
	if err != nil {
		return nil, err
	}
	caches := []poolCache{}
	for _, pool := range pools {
		stored, err := o.Providers.List(ctx, ticket.SectionOf(pool))
		if err != nil {
			return nil, fmt.Errorf("cannot list the provider store: %w", err)
		}
		held := poolCache{Pool: pool.Name, On: pool.ProviderCache, Versions: []cachedVersion{}}
		for _, wanted := range snapshot.State.Stores.Of(pool.Name).Providers {
			version := held.version(wanted.ProviderVersion)
			version.Offered, version.UsedAt, version.Problem = pool.ProviderCache, wanted.UsedAt, wanted.Problem
		}
		for _, request := range snapshot.Pending {
			if request.Pool == pool.Name {
				held.version(request.Provider).Pending = true
			}
		}
		for _, launch := range snapshot.State.Launches {
			if launch.Pool == pool.Name && launch.Fills() && !launch.Over() {
				held.version(launch.Fill).Filling = true
			}
		}
		for _, one := range stored {
			version := held.version(one.ProviderVersion)
			version.Stored, version.Bytes = true, one.Bytes
			held.Bytes += one.Bytes
		}
		caches = append(caches, held)
	}
	return caches, nil
}

// version finds a version's entry, or adds one.
func (p *poolCache) version(version ticket.ProviderVersion) *cachedVersion {
	i := slices.IndexFunc(p.Versions, func(v cachedVersion) bool { return v.ProviderVersion == version })
	if i < 0 {
		i, p.Versions = len(p.Versions), append(p.Versions, cachedVersion{ProviderVersion: version})
	}
	return &p.Versions[i]
}

func (r cacheReport) count(launch ledger.Launch) {
	var report ticket.Report
	if launch.Report != nil {
		report = *launch.Report
	}
	i := slices.IndexFunc(r.Pools, func(pool poolCache) bool { return pool.Pool == launch.Pool })
	hadJob := report.HookRan || !launch.BusyAt.IsZero() || launch.Outcome == fleet.EndDidJob
	awaitsReport := launch.Report == nil && launch.Stage != ledger.StageEnded
	if i < 0 || !hadJob || awaitsReport {
		return
	}
	some := func(outcome ticket.CacheOutcome) bool {
		return slices.ContainsFunc(report.Providers, func(u ticket.ProviderUse) bool { return u.Outcome == outcome })
	}
	jobs := &r.Pools[i].Jobs
	if report.NoLockFile {
		jobs.NoLockFile++
	}
	switch jobs.Total++; {
	case !report.HookRan:
		jobs.Unknown++
	case some(ticket.CacheMiss):
		jobs.Missed++
	case some(ticket.CacheHit):
		jobs.Hit++
	default:
		jobs.NotCached++
	}
}

func (r cacheReport) text(now time.Time) string {
	if len(r.Pools) == 0 {
		return "No pool has the provider cache on. To turn it on, " + turnCacheOn + ".\n"
	}
	var sections []string
	for _, pool := range r.Pools {
		sections = append(sections, pool.table(now)+pool.Jobs.text(r.Since))
	}
	return strings.Join(sections, "\n")
}

func (p poolCache) table(now time.Time) string {
	heading := fmt.Sprintf("Pool %s: %s stored.", fleet.Plain(p.Pool), megabytes(p.Bytes))
	switch {
	case !p.On:
		heading += " The cache is off: " + turnCacheOn + "."
	case len(p.Versions) == 0:
		heading += " It fills after the first job."
	}
	if len(p.Versions) == 0 {
		return heading + "\n"
	}
	rows := [][]string{{"PROVIDER", "VERSION", "SIZE", "LAST USED", "STATE"}}
	for _, version := range p.Versions {
		size, used := "-", "-"
		if version.Stored {
			size = megabytes(version.Bytes)
		}
		if !version.UsedAt.IsZero() {
			used = explain.Ago(version.UsedAt, now)
		}
		address := strings.TrimPrefix(version.Address, ticket.PublicRegistry+"/")
		rows = append(rows, []string{address, version.Version, size, used, version.state()})
	}
	return heading + "\n" + explain.Table("  ", rows)
}

func (v cachedVersion) state() string {
	switch {
	case v.Pending:
		return "the dispatcher has yet to read your request"
	case v.Filling:
		return "filling"
	case v.Stored && v.Offered:
		return "stored"
	case v.Stored:
		return "stored, but not used by this pool"
	case v.Problem != "":
		return "could not be stored: " + v.Problem
	default:
		return "not stored yet"
	}
}

func (j cacheJobs) text(since time.Time) string {
	if j.Total == 0 {
		return "  No jobs since " + explain.Stamp(since) + ".\n"
	}
	share := func(count int) string { return fmt.Sprintf("%.0f%%", 100*float64(count)/float64(j.Total)) }
	text := fmt.Sprintf("  Of %s since %s: %s hit, %s missed",
		explain.Count(j.Total, "job"), explain.Stamp(since), share(j.Hit), share(j.Missed))
	if j.NotCached > 0 {
		text += ", " + share(j.NotCached) + " had no use for the cache"
	}
	if j.Unknown > 0 {
		text += ", " + share(j.Unknown) + " ran no hook or left no report"
	}
	if j.NoLockFile > 0 {
		text += ". " + share(j.NoLockFile) + " had no lock file"
	}
	return text + ".\n"
}

func megabytes(bytes int64) string { return fmt.Sprintf("%d MB", (bytes+1e6-1)/1e6) }
