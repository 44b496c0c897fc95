// Package cachefill owns what the ledger knows of the provider store. For each section of it, it ranks the versions
// that jobs use, asks for tasks to fill it, and keeps it within its size.
package cachefill

import (
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/decide/launch"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
	"github.com/dayfly/dayfly/internal/ticket"
)

// Keeper makes every change to that.
type Keeper struct {
	Stores   *ledger.ProviderStores
	Settings *fleet.Settings
	Now      time.Time
}

// Assign gives each pool that has the cache on the store of its section. A pool that has moved to another section, as
// after a change of its CPU, brings its ranking along.
func (k Keeper) Assign() {
	for i := range k.Settings.Pools {
		pool := &k.Settings.Pools[i]
		if !pool.ProviderCache {
			if earlier := k.usedBy(pool.Name); earlier != nil {
				earlier.Pools = without(earlier.Pools, pool.Name)
			}
			continue
		}
		store := k.storeOf(ticket.SectionOf(*pool))
		if slices.Contains(store.Pools, pool.Name) {
			continue
		}
		if earlier := k.usedBy(pool.Name); earlier != nil {
			k.bringAlong(pool.Name, earlier, store)
			earlier.Pools = without(earlier.Pools, pool.Name)
		}
		store.Pools, store.Changed = append(slices.Clip(store.Pools), pool.Name), true
	}
	*k.Stores = slices.DeleteFunc(*k.Stores, func(store ledger.ProviderStore) bool {
		return !slices.ContainsFunc(store.Pools, k.Settings.Serves)
	})
}

// storeOf finds a section's store or adds it. The pointer lasts until the next addition.
func (k Keeper) storeOf(section ticket.Section) *ledger.ProviderStore {
	i := slices.IndexFunc(*k.Stores, func(store ledger.ProviderStore) bool { return holds(&store, section) })
	if i < 0 {
		i, *k.Stores = len(*k.Stores), append(*k.Stores, ledger.ProviderStore{Section: section})
	}
	return &(*k.Stores)[i]
}

// holds reports whether a section's versions lie in the store. Sections that differ in other ways can share one.
func holds(store *ledger.ProviderStore, section ticket.Section) bool {
	return store.Section == section || store.Section.Prefix() == section.Prefix()
}

func (k Keeper) usedBy(pool string) *ledger.ProviderStore {
	for i := range *k.Stores {
		if store := &(*k.Stores)[i]; slices.Contains(store.Pools, pool) {
			return store
		}
	}
	return nil
}

func (k Keeper) bringAlong(pool string, from, to *ledger.ProviderStore) {
	for _, wanted := range from.Providers {
		if slices.Contains(wanted.Pools, pool) {
			k.want(to, pool, wanted.ProviderVersion, wanted.Uses, wanted.UsedAt)
		}
	}
	// Only a ledger that an earlier release wrote has two stores for one section.
	if holds(to, from.Section) {
		to.Removals = slices.Concat(to.Removals, from.Removals)
	}
}

// Ask takes over an operator's request.
func (k Keeper) Ask(request ledger.CacheRequest) {
	store := k.usedBy(request.Pool)
	if store == nil {
		return
	}
	store.Removals, store.Changed = without(store.Removals, request.Provider), true
	if request.Remove {
		unrank(store, request.Provider)
		store.Removals = append(store.Removals, request.Provider)
		return
	}
	k.want(store, request.Pool, request.Provider, 1, k.Now)
	edit(store, request.Provider, func(wanted *ledger.WantedProvider) {
		wanted.Failures, wanted.Problem, wanted.RetryAt = 0, "", time.Time{}
	})
}

// Record learns from a job's report, and from how a fill fares.
func (k Keeper) Record(event launch.Event) {
	l := event.Launch
	if !l.Fills() && event.Kind != launch.Reported {
		return
	}
	switch store := k.usedBy(l.Pool); {
	case store == nil:
	case l.Fills():
		k.recordFill(store, event)
	default:
		k.learn(store, l)
	}
}

func (k Keeper) since(t time.Time) time.Duration { return k.Now.Sub(t) }

// without copies a list, less one value.
func without[T comparable](list []T, value T) []T {
	return slices.DeleteFunc(slices.Clone(list), func(other T) bool { return other == value })
}
