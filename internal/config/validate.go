package config

import (
	"bytes"
	"encoding/json"
	"regexp"

	"github.com/dayfly/dayfly/internal/fleet"
)

// The limits of the two places that the pools' JSON passes through on AWS.
const (
	ssmParameterBytes      = 8192
	templateParameterBytes = 4096
)

// ssmReference is what SSM takes for a reference to another parameter, and refuses in a value.
var ssmReference = regexp.MustCompile(`\{\{.*?\}\}`)

// Validation is the verdict on a JSON of pools.
type Validation struct {
	Valid    bool      `json:"valid"`
	Pools    []string  `json:"pools"`
	Mistakes []Finding `json:"mistakes"`
	Warnings []Finding `json:"warnings"`
}

// Validate checks a JSON of pools away from any deployment, taking for granted that one will supply a default
// image and network. Its source is what messages call it. A maxVCPU of 0 is no limit.
func Validate(source, text string, target Target, maxVCPU int) Validation {
	within := deployment{
		target:          target,
		planned:         true,
		maxVCPU:         maxVCPU,
		memory:          machineMemory(target),
		subnets:         []string{"subnet-default"},
		taskDefinitions: map[fleet.Arch]string{fleet.AMD64: "default", fleet.ARM64: "default"},
	}
	checked := within.check(source, text)
	found := checked.all()
	if target == AWS && !checked.unreadable {
		found.add(checkDelivery(source, text))
	}
	verdict := Validation{
		Valid:    len(found.mistakes) == 0,
		Pools:    []string{},
		Mistakes: append([]Finding{}, found.mistakes...),
		Warnings: append([]Finding{}, found.warnings...),
	}
	for _, pool := range checked.pools {
		verdict.Pools = append(verdict.Pools, pool.name)
	}
	return verdict
}

// checkDelivery finds what AWS would refuse before the dispatcher could read it.
func checkDelivery(source, text string) (found findings) {
	var compact bytes.Buffer
	_ = json.Compact(&compact, []byte(fleet.Clean(text))) // it has been read as JSON
	const tooLarge = `%s: %d bytes without spaces, but %s holds %d; move shared values under "*"`
	switch size := compact.Len(); {
	case size > ssmParameterBytes:
		found.mistake(tooLarge, source, size, "an SSM parameter", ssmParameterBytes)
	case size > templateParameterBytes:
		found.warning(tooLarge+", or use the Terraform module", source, size, "a SAM parameter", templateParameterBytes)
	}
	if ssmReference.Match(compact.Bytes()) {
		found.mistake(`%s: SSM refuses a value that holds {{…}}; write the first brace as \u007b`, source)
	}
	return found
}
