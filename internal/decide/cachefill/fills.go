package cachefill

import (
	"cmp"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/decide/demand"
	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

const (
	// Fills use places that jobs may want.
	fillsAtOnce = 2
	// Forged reports can cost a store no more tasks than this.
	fillsPerHour = 20
	// A version that cannot be stored is tried again after the first, then at doubling intervals. So a private
	// provider costs one task a day.
	firstFillRetry, lastFillRetry = 2 * time.Minute, 24 * time.Hour
	// A version that no job has used for this long is left to expire. Any other is filled again in time.
	inUseFor = 7 * 24 * time.Hour
)

// Claims asks, by pool, for a task for each version that a store's jobs use and it lacks.
func (k Keeper) Claims(launches ledger.Launches, serving func(pool string) bool) map[string][]demand.Claim {
	claims := map[string][]demand.Claim{}
	for i := range *k.Stores {
		store := &(*k.Stores)[i]
		if k.since(store.FillsSince) >= time.Hour {
			store.Fills = 0
		}
		lacking := k.lacking(store)
		if store.Changed || len(lacking) == 0 {
			continue
		}
		underWay := fillsUnderWay(store, launches)
		room, places := min(fillsAtOnce-len(underWay), fillsPerHour-store.Fills), mostStored-store.Stored-len(underWay)
		for _, wanted := range lacking {
			pool := filler(store, wanted, serving)
			fits := places > 0 || wanted.Stored
			if room > 0 && fits && pool != "" && !slices.Contains(underWay, wanted.ProviderVersion) {
				room, places = room-1, places-1
				claims[pool] = append(claims[pool], demand.Claim{
					Reason: fleet.StartFill, Rank: demand.Fill, Since: k.Now, Optional: true,
					Fill: wanted.ProviderVersion,
				})
			}
		}
	}
	return claims
}

// lacking lists the versions that are worth a fill now, the most used first.
func (k Keeper) lacking(store *ledger.ProviderStore) (lacking []ledger.WantedProvider) {
	for _, wanted := range store.Providers {
		needed := !wanted.Stored || wanted.Damaged || wanted.Expiring
		if needed && k.since(wanted.UsedAt) < inUseFor && !k.Now.Before(wanted.RetryAt) {
			lacking = append(lacking, wanted)
		}
	}
	return lacking
}

func fillsUnderWay(store *ledger.ProviderStore, launches ledger.Launches) (versions []ticket.ProviderVersion) {
	for l := range launches.All() {
		if l.Fills() && !l.Over() && slices.Contains(store.Pools, l.Pool) {
			versions = append(versions, l.Fill)
		}
	}
	return versions
}

// filler picks one of the pools that use the version, as those have the network and the credentials for it. After a
// failure it is the next one's turn.
func filler(store *ledger.ProviderStore, wanted ledger.WantedProvider, serving func(string) bool) string {
	able := slices.DeleteFunc(slices.Clone(wanted.Pools), func(name string) bool {
		return !slices.Contains(store.Pools, name) || !serving(name)
	})
	if len(able) == 0 {
		return ""
	}
	return able[wanted.Failures%len(able)]
}

func (k Keeper) recordFill(store *ledger.ProviderStore, event launch.Event) {
	l := event.Launch
	switch event.Kind {
	case launch.Requested:
		if store.Fills++; store.Fills == 1 {
			store.FillsSince = k.Now
		}
	case launch.Refused:
		// That AWS has no room says nothing about the version, and costs nothing.
		if event.Reason == fleet.EndQuota || event.Reason == fleet.EndNoCapacity {
			store.Fills = max(store.Fills-1, 0)
		} else {
			k.holdBack(store, l)
		}
	case launch.Ended:
		if l.Outcome == fleet.EndFilled {
			store.Changed = true
			edit(store, l.Fill, func(w *ledger.WantedProvider) { w.Failures, w.Problem, w.Damaged = 0, "", false })
		} else if l.DismissedFor != fleet.EndMakeRoom && l.DismissedFor != fleet.EndPaused {
			k.holdBack(store, l)
		}
	case launch.Reported:
		edit(store, l.Fill, func(w *ledger.WantedProvider) { w.Problem = cmp.Or(event.Message, w.Problem) })
	default:
	}
}

// holdBack waits longer each time that a version's fill fails.
func (k Keeper) holdBack(store *ledger.ProviderStore, failed *ledger.Launch) {
	const beyondAnyLimit = 16
	edit(store, failed.Fill, func(wanted *ledger.WantedProvider) {
		wanted.RetryAt = k.Now.Add(min(firstFillRetry<<min(wanted.Failures, beyondAnyLimit), lastFillRetry))
		wanted.Failures++
		wanted.Problem = cmp.Or(failed.Message, "the task stored nothing")
	})
}
