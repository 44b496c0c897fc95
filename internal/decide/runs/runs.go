// Package runs owns the watched runs and the schedule of their lists. It folds in what TFE shows, and says what to
// read next.
package runs

import (
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// Most is how many runs fit the ledger's item beside a full set of launches.
const Most = 1800

const (
	// One look's lists can show this many more, which are weighed before any are dropped.
	extraInALook = 400
	// Hints can name runs that do not exist, and must not crowd out the real ones.
	mostUnread = 300
)

// Keeper makes every change to the watched runs.
type Keeper struct {
	Runs     *ledger.Runs
	Schedule *ledger.ListSchedule
	Room     int // how many runs the ledger holds
	Now      time.Time
	Tell     func(Event)
}

// Event is news of a run, for whoever owns its consequence.
type Event struct {
	Kind Kind
	Run  *ledger.WatchedRun
	Lane fleet.Lane // of the job that it is about
	At   time.Time  // of a StartedUnnamed
}

// Kind says what happened to a run.
type Kind int

// The kinds of event. Only FoundUnknown is told of a run whose pool is not known.
const (
	Arrived        Kind = iota // its plan has come near the queue
	LeftQueue                  // its job is no longer queued
	StartedUnnamed             // its job has started, and TFE does not say on which agent
	FoundBySweep               // it had a job queued, and no webhook named it
	FoundUnknown               // its status means nothing to us
)

// Hint has a run read that a webhook has named.
func (k Keeper) Hint(hint fleet.Hint) {
	if run := k.watch(hint.Run); run != nil {
		run.Due, run.Hinted, run.Announced = true, true, run.Announced || hint.RunTask
		k.limitUnread()
	}
}

// Follow has a run read by id, and watches it if need be. It ignores the id of another kind of job.
func (k Keeper) Follow(id string) {
	if !fleet.IsRun(id) {
		return
	}
	if run := k.watch(id); run != nil {
		run.Due = true
	}
}

// Reread has a run read by id, if it is watched.
func (k Keeper) Reread(id string) {
	if run := k.Runs.Find(id); run != nil {
		run.Due = true
	}
}

// watch finds a watched run or adds it. It returns nil if there is no room.
func (k Keeper) watch(id string) *ledger.WatchedRun {
	if run := k.Runs.Find(id); run != nil || id == "" || len(*k.Runs) >= k.Room+extraInALook {
		return run
	}
	*k.Runs = append(*k.Runs, ledger.WatchedRun{ID: id, NoticedAt: k.Now})
	return &(*k.Runs)[len(*k.Runs)-1]
}

func (k Keeper) unwatch(id string) {
	k.drop(func(run ledger.WatchedRun) bool { return run.ID == id })
}

func (k Keeper) drop(match func(ledger.WatchedRun) bool) { *k.Runs = slices.DeleteFunc(*k.Runs, match) }

// limitUnread forgets the oldest run that only a hint has named, if there are too many. A list shows it if it is real.
func (k Keeper) limitUnread() {
	var unread []string
	for run := range k.Runs.All() {
		if run.Phase == "" {
			unread = append(unread, run.ID)
		}
	}
	if len(unread) > min(mostUnread, k.Room/2) {
		k.unwatch(unread[0])
	}
}

func (k Keeper) since(t time.Time) time.Duration { return k.Now.Sub(t) }
