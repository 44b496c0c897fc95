package launch

import (
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/ledger"
)

const (
	// A launch whose remains cannot be deleted must not fill the ledger. The audit takes them over.
	cleanupLimit = time.Hour
	// The same goes for a launch that history will not take.
	archiveLimit = 2 * time.Hour
	// TFE needs a moment to say which job a short-lived agent ran.
	attributionWait = time.Minute
)

// CleanUp deletes what ended launches left behind, and then moves them to history.
func (k *Keeper) CleanUp(watched ledger.Runs) {
	for l := range k.Launches.All() {
		cleaned := l.TicketGone && l.AgentGone && len(l.Tokens) == 0 && l.OpenMints == 0
		switch {
		case !l.Over() || k.Now.Before(l.RetryAt):
		case !cleaned && k.since(l.EndedAt) < cleanupLimit:
			k.deleteRemains(l)
		case l.Stage == ledger.StageEnded && !l.Unjudged && !k.awaitsNews(l, watched):
			k.tidy(Archive, l)
		}
	}
	k.drop(func(l ledger.Launch) bool { return l.Over() && k.since(l.EndedAt) > archiveLimit })
}

func (k *Keeper) drop(match func(ledger.Launch) bool) {
	*k.Launches = slices.DeleteFunc(*k.Launches, match)
}

func (k *Keeper) deleteRemains(l *ledger.Launch) {
	if !l.TicketGone {
		k.tidy(DeleteTicket, l)
	}
	if l.AgentID != "" && !l.AgentGone {
		k.deleteInTFE(Action{Verb: DeleteAgent, Launch: *l, Run: l.Job.Run})
	}
	// Deleting a token kills its agent. If ECS never showed the runner's end, TFE must agree that the agent is dead.
	if surelyOver := !l.ExitedAt.IsZero() || l.AgentGone; surelyOver {
		for _, token := range l.Tokens {
			k.deleteInTFE(Action{Verb: DeleteToken, Launch: *l, Run: l.Job.Run, Token: token})
		}
	}
}

// awaitsNews reports whether history would know more of the launch by waiting a little.
func (k *Keeper) awaitsNews(l *ledger.Launch, watched ledger.Runs) bool {
	if nearlyFull := len(*k.Launches) > k.Room*9/10; nearlyFull {
		return false
	}
	run := watched.Find(l.Job.Run)
	beingRead := run != nil && run.Due && k.since(l.EndedAt) < ledger.GoneAfter
	return beingRead || awaitsReport(l, k.Now) || k.mayYetBeNamed(l, watched)
}

// mayYetBeNamed is for a launch that took a plan or an apply, and we do not know whose. It waits longer while reads of
// runs are behind, as in a burst: one of them may name the agent.
func (k *Keeper) mayYetBeNamed(l *ledger.Launch, watched ledger.Runs) bool {
	if !l.Lane.OfRun() || l.BusyAt.IsZero() || l.Job.Run != "" {
		return false
	}
	mayNameIt := func(run *ledger.WatchedRun) bool {
		unreadSince := run.Pool == l.Pool && run.SeenAt.Before(l.BusyAt) && run.Phase.Lane() != ""
		return run.Due || unreadSince
	}
	age := k.since(l.EndedAt)
	return age < attributionWait || age < ledger.GoneAfter && watched.Any(mayNameIt)
}

// Shed drops launches from a ledger that has outgrown its item, and reports whether it had any.
func (k *Keeper) Shed() bool {
	isEnded := func(l ledger.Launch) bool { return l.Stage == ledger.StageEnded }
	switch all := *k.Launches; {
	case slices.ContainsFunc(all, isEnded):
		// History loses them, and the audit finds what they left behind.
		k.drop(isEnded)
	case len(all) > 0:
		// The audit adopts their tasks, which takes less room. No task starts before it has.
		*k.Launches = all[:len(all)*2/3]
		k.Schedule.Adopted, k.Schedule.NextAudit = false, k.Now
	default:
		return false
	}
	return true
}
