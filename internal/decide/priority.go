package decide

import (
	"cmp"
	"slices"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Under a shared limit, claims are served in this order.
const (
	rankApply = iota
	rankPlan
	rankScout
	rankNear
	rankAhead
	rankSpare
)

// promotionWait moves a firm claim up one rank, so that nothing starves.
const promotionWait = 10 * time.Minute

// prioritize sorts by rank, then by how many agents the claim's pool would have, then by age.
func (r *round) prioritize(claims []claim) {
	for i := range claims {
		claims[i].rank = r.rank(&claims[i])
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Or(a.rank-b.rank, a.since.Compare(b.since)) })
	shares := map[string]int{}
	for i := range r.State.Launches {
		if launch := &r.State.Launches[i]; launch.HoldsSeat() {
			shares[launch.Pool]++
		}
	}
	for i := range claims {
		shares[claims[i].pool.Name]++
		claims[i].share = shares[claims[i].pool.Name]
	}
	slices.SortStableFunc(claims, func(a, b claim) int { return cmp.Or(a.rank-b.rank, a.share-b.share) })
}

// rank stops promotion at the top, so that one pool's long backlog cannot outrank every other pool's jobs.
func (r *round) rank(c *claim) int {
	promotions := int(r.since(c.since) / promotionWait)
	switch {
	case c.reason == fleet.ReasonQueued && c.lane == fleet.LaneApply:
		return rankApply
	case c.reason == fleet.ReasonQueued:
		return max(rankPlan-promotions, rankApply)
	case c.reason == fleet.ReasonScout:
		return max(rankScout-promotions, rankApply)
	case c.reason == fleet.ReasonNear:
		return rankNear
	case c.reason == fleet.ReasonAhead:
		return rankAhead
	default:
		return rankSpare
	}
}
