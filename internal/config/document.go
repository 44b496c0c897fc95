package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dayfly/dayfly/internal/fleet"
)

// MaxPoolsBytes is the size limit of DAYFLY_POOLS.
const MaxPoolsBytes = 64 << 10

// sharedKey holds the values that all pools share.
const sharedKey = "*"

// writtenPool is all that the user wrote about one pool. It holds none of the deployment's defaults.
type writtenPool struct{ shared, own json.RawMessage }

// deployment is what the pools take from the other variables.
type deployment struct {
	target          Target
	maxVCPU         int
	memory          int // MiB for all of the pools, in local mode
	subnets         []string
	securityGroups  []string
	publicIP        bool
	taskDefinitions map[fleet.Arch]string
	// planned is true for settings that are not deployed yet, and so can still be changed at no cost.
	planned bool
}

// checkedPool is a pool with its findings. Its settings mean nothing if it, or "*", has a mistake.
type checkedPool struct {
	poolCheck
	written  writtenPool
	settings fleet.Pool
}

// document is the pools' JSON, checked.
type document struct {
	// common is about the JSON as a whole, or about "*". A mistake here spoils every pool.
	common findings
	// unreadable means that the JSON does not even tell which pools there are.
	unreadable bool
	pools      []checkedPool // sorted by name
}

// all lists the findings of the whole document.
func (d document) all() findings {
	var found findings
	found.add(d.common)
	for _, pool := range d.pools {
		found.add(pool.findings)
	}
	return found
}

// check reads the pools' JSON. Its source is what messages call it.
func (d deployment) check(source, text string) document {
	var checked document
	values, repeated, err := splitPools(text)
	if err != nil {
		checked.common.mistake("%s: %v", source, err)
		checked.unreadable = true
		return checked
	}
	newCheck := func(name string) poolCheck {
		c := poolCheck{name: name}
		if slices.Contains(repeated, name) {
			c.refuse("", "%.80q appears twice; keep one", name)
		}
		return c
	}
	pools := len(values)
	if _, shared := values[sharedKey]; shared {
		pools--
	}
	d.memory /= pools // an even share each, so that the pools fit the machine together
	sharedCheck := newCheck(sharedKey)
	shared := readObject(values[sharedKey], PoolSettings(), sharedCheck.refuse)
	checked.common = sharedCheck.findings
	for _, name := range slices.Sorted(maps.Keys(values)) {
		if name == sharedKey {
			continue
		}
		if c := newCheck(name); c.refuseStray(values[name]) {
			checked.common.add(c.findings)
			continue
		}
		pool := checkedPool{poolCheck: newCheck(name), written: writtenPool{values[sharedKey], values[name]}}
		pool.settings = pool.read(shared, values[name], d)
		if len(values) == 1 && strings.EqualFold(name, "pools") && len(pool.mistakes) > 0 {
			pool.refuse("", "if this key only wraps the pools, remove it")
		}
		checked.pools = append(checked.pools, pool)
	}
	checked.unreadable = len(checked.pools) == 0
	return checked
}

// refuseStray reports a member that is no pool, but holds settings that were meant for others. Serving those without
// them could make a shadow pool live.
func (c *poolCheck) refuseStray(value json.RawMessage) bool {
	isSetting := slices.Contains(keys(PoolSettings()), strings.ToLower(c.name))
	_, _, notObject := members(value)
	switch {
	case strings.Contains(c.name, sharedKey) && strings.Trim(c.name, sharedKey+" ") == "":
		c.refuse("", "write the key of the shared values as %q", sharedKey)
	case isSetting && notObject != nil:
		c.refuse("", "this is a setting, not a pool; move it into a pool, or under %q", sharedKey)
	default:
		return false
	}
	return true
}

func splitPools(text string) (values map[string]json.RawMessage, repeated []string, err error) {
	if len(text) > MaxPoolsBytes {
		return nil, nil, fmt.Errorf("the limit is %d bytes; move shared values under %q", MaxPoolsBytes, sharedKey)
	}
	if values, repeated, err = members([]byte(cmp.Or(fleet.Clean(text), "{}"))); err != nil {
		if !strings.HasPrefix(fleet.Clean(text), "{") {
			err = fmt.Errorf(`%w; write it as in {"my-pool":{}}, not as HCL or YAML`, err)
		}
		return nil, nil, err
	}
	if _, shared := values[sharedKey]; len(values) == 0 || shared && len(values) == 1 {
		return nil, nil, errors.New(`name at least one agent pool, as in {"my-pool":{}}`)
	}
	return values, repeated, nil
}
