package replay

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/dayfly/dayfly/internal/config"
	"github.com/dayfly/dayfly/internal/cost"
	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/sim/world"
)

// poolName is the one pool of a replay.
const poolName = "simulated"

// Options are the parts of the world that can be varied. They are the same for every policy.
type Options struct {
	Seed      uint64
	Boot      time.Duration // the mean
	Stop      time.Duration // from a process's end until its task stops billing
	Race      time.Duration // after a job is taken, for how long the pool's other agents get none
	AgentPoll time.Duration

	// Pool is one pool's settings, as JSON. Every Dayfly policy starts from them, and the others take their size
	// and cap.
	Pool string
	// Max is the cap, unless Pool has one.
	Max             int
	RunTask, Notify bool // the webhooks that Dayfly gets

	// Strict makes it an error for a job to wait longer than Dayfly promises. Otherwise that is only a result.
	Strict bool

	Prices cost.Prices
	// NAT charges for what agents download. With S3Endpoint, their image and Dayfly's cache bypass it.
	NAT, S3Endpoint bool
	NATPrice        float64 // dollars a GB
}

// Default is a connected deployment with default settings.
func Default() Options {
	return Options{
		Seed: 1, Boot: world.DefaultBoot, Stop: world.DefaultStop, Race: world.DefaultRace, AgentPoll: 30 * time.Second,
		Max: fleet.DefaultMax, RunTask: true, Notify: true,
		Prices: cost.Default(), S3Endpoint: true, NATPrice: cost.PerNATGB,
	}
}

func (o Options) ownSettings() string {
	return cmp.Or(fleet.Clean(o.Pool), "{}")
}

func (o Options) poolsJSON() string {
	return fmt.Sprintf(`{"*":{"max":%d},%q:%s}`, o.Max, poolName, o.ownSettings())
}

// CheckPool reads Pool as a deployment would, and gives its settings with any warnings about them.
func (o Options) CheckPool() (pool fleet.Pool, warnings []string, err error) {
	const form = `give one pool's settings without its name, such as '{"cpu":2048,"memory":4096,"spot":true}'`
	if err := json.Unmarshal([]byte(o.ownSettings()), new(json.RawMessage)); err != nil {
		return pool, nil, fmt.Errorf("it is not valid JSON: %w\n%s", err, form)
	}
	verdict := config.Validate("its JSON", o.poolsJSON(), config.AWS, 0)
	if !verdict.Valid {
		return pool, nil, fmt.Errorf("%s\n%s", strings.Join(withoutPoolName(verdict.Mistakes), "\n"), form)
	}
	w, err := world.New(world.Options{Variables: config.Variables{Pools: o.poolsJSON()}})
	if err != nil {
		return pool, nil, err
	}
	defer w.Close()
	if pool = w.Settings.Pools[0]; pool.Shadow {
		return pool, nil, errors.New("a shadow pool runs no job, so it has no waits to show: leave shadow out")
	}
	return pool, withoutPoolName(verdict.Warnings), nil
}

func withoutPoolName(findings []config.Finding) (messages []string) {
	for _, finding := range findings {
		messages = append(messages, strings.TrimPrefix(finding.Message, fmt.Sprintf("pool %q: ", poolName)))
	}
	return messages
}
