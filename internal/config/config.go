// Package config turns environment variables into validated settings, listing every mistake at once.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/kelseyhightower/envconfig"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Target is where a deployment's tasks run.
type Target int

// The targets.
const (
	Local Target = iota
	AWS          // a pool needs subnets and a task definition
)

// Variables are the settings as typed. They are all text, so that one bad value cannot hide the next.
// The comment above a field is its row in the reference. Only the stack sets those that have none.
type Variables struct {
	// The organization to serve. Required.
	Organization string `envconfig:"TFE_ORGANIZATION"`
	// The [pool settings](#pool-settings), as JSON. Required.
	Pools string `envconfig:"DAYFLY_POOLS"`
	// The server, by default `https://app.terraform.io`. Plain `http` works only on loopback.
	Address string `envconfig:"TFE_ADDRESS"`
	// The deployment's name, by default `dayfly`.
	Name string `envconfig:"DAYFLY_NAME"`
	// As the input `max_agents`.
	MaxAgents string `envconfig:"DAYFLY_MAX_AGENTS"`
	// As the input `max_vcpu`.
	MaxVCPU string `envconfig:"DAYFLY_MAX_VCPU"`
	// As the input `history_days`.
	HistoryDays string `envconfig:"DAYFLY_HISTORY_DAYS"`
	// How long one call to TFE may take, from `1s` to `30s`. The default is `20s`.
	TFETimeout string `envconfig:"DAYFLY_TFE_TIMEOUT"`

	PoolMetrics         string `envconfig:"DAYFLY_POOL_METRICS"`
	TaskDefinitionAMD64 string `envconfig:"DAYFLY_TASK_DEFINITION_AMD64"`
	TaskDefinitionARM64 string `envconfig:"DAYFLY_TASK_DEFINITION_ARM64"`
	Subnets             string `envconfig:"DAYFLY_SUBNETS"`
	SecurityGroups      string `envconfig:"DAYFLY_SECURITY_GROUPS"`
	PublicIP            string `envconfig:"DAYFLY_PUBLIC_IP"`
}

// FromEnvironment reads this process's variables.
func FromEnvironment() Variables {
	var v Variables
	envconfig.MustProcess("", &v) // optional text cannot fail
	return v
}

// FromMap reads the variables of another process, such as those in a manifest.
func FromMap[T Variables | Resources](environment map[string]string) T {
	var v T
	for field, value := range reflect.ValueOf(&v).Elem().Fields() {
		value.SetString(environment[field.Tag.Get("envconfig")])
	}
	return v
}

// Map reverses FromMap.
func (v Variables) Map() map[string]string {
	environment := map[string]string{}
	for field, value := range reflect.ValueOf(v).Fields() {
		environment[field.Tag.Get("envconfig")] = value.String()
	}
	return environment
}

var (
	namePattern         = regexp.MustCompile(`^[a-z0-9][a-z0-9-]{0,23}$`)
	organizationPattern = regexp.MustCompile(`^[\w.-]+$`)
)

// maxCallTimeout leaves the dispatcher time to store what it read before its lease ends.
const maxCallTimeout = 30 * time.Second

// Settings validates the variables, and refuses them all for any mistake. The error has one line for each.
// Warnings are about settings that are allowed but unlikely to work well.
func (v Variables) Settings(target Target) (settings fleet.Settings, warnings []string, err error) {
	settings, within, found := v.general(target)
	checked := within.check("DAYFLY_POOLS", v.Pools)
	found.add(checked.all())
	if err := found.err(); err != nil {
		return fleet.Settings{}, messages(found.warnings), notValid(err)
	}
	for _, pool := range checked.pools {
		settings.Pools = append(settings.Pools, pool.settings)
	}
	return settings, messages(found.warnings), nil
}

func notValid(mistakes error) error { return fmt.Errorf("the settings are not valid:\n%w", mistakes) }

// general validates every variable but the pools.
func (v Variables) general(target Target) (settings fleet.Settings, within deployment, f findings) {
	settings = fleet.Settings{
		Name:         v.DeploymentName(),
		Organization: v.OrganizationName(),
		MaxAgents:    f.number("DAYFLY_MAX_AGENTS", v.MaxAgents, 0, 0, 1_000_000),
		MaxVCPU:      f.number("DAYFLY_MAX_VCPU", v.MaxVCPU, 0, 0, 1_000_000),
		KeepHistory:  time.Duration(f.number("DAYFLY_HISTORY_DAYS", v.HistoryDays, 90, 1, 3660)) * 24 * time.Hour,
	}
	var err error
	if settings.CallTimeout, err = v.CallTimeout(); err != nil {
		f.mistake("%v", err)
	}
	if !namePattern.MatchString(settings.Name) {
		f.mistake("DAYFLY_NAME: use up to 24 letters, digits and dashes, starting with no dash, got %.40q",
			settings.Name)
	}
	if settings.Address, err = v.ServerAddress(); err != nil {
		f.mistake("%v", err)
	}
	if !organizationPattern.MatchString(settings.Organization) {
		f.mistake("TFE_ORGANIZATION: set it to the organization's name, got %.60q", settings.Organization)
	}
	f.boolean("DAYFLY_POOL_METRICS", v.PoolMetrics)
	within = deployment{
		target:         target,
		maxVCPU:        settings.MaxVCPU,
		memory:         machineMemory(target),
		subnets:        list(v.Subnets),
		securityGroups: list(v.SecurityGroups),
		publicIP:       f.boolean("DAYFLY_PUBLIC_IP", v.PublicIP),
		taskDefinitions: map[fleet.Arch]string{
			fleet.AMD64: fleet.Clean(v.TaskDefinitionAMD64),
			fleet.ARM64: fleet.Clean(v.TaskDefinitionARM64),
		},
	}
	return settings, within, f
}

// Server gives only the settings that a call to TFE needs, whatever is wrong with the other variables. The names
// are unchecked.
func (v Variables) Server() (fleet.Settings, error) {
	address, addressErr := v.ServerAddress()
	timeout, timeoutErr := v.CallTimeout()
	return fleet.Settings{
		Name: v.DeploymentName(), Address: address, Organization: v.OrganizationName(), CallTimeout: timeout,
	}, errors.Join(addressErr, timeoutErr)
}

// CallTimeout is how long one call to TFE may take, whatever is wrong with the other variables.
func (v Variables) CallTimeout() (time.Duration, error) {
	text := strings.ToLower(fleet.Clean(v.TFETimeout))
	if text == "" {
		return fleet.DefaultCallTimeout, nil
	}
	if _, err := strconv.Atoi(text); err == nil {
		text += "s"
	}
	timeout, err := time.ParseDuration(text)
	if err != nil || timeout < time.Second || timeout > maxCallTimeout {
		return 0, fmt.Errorf("DAYFLY_TFE_TIMEOUT: use a duration from 1s to %v, got %.40q", maxCallTimeout, text)
	}
	return timeout, nil
}

// WantsPoolMetrics reports whether metrics by pool are on. Settings reports a value that cannot be read.
func (v Variables) WantsPoolMetrics() bool {
	return new(findings).boolean("DAYFLY_POOL_METRICS", v.PoolMetrics)
}

// DeploymentName is the name, or its default, in lower case.
func (v Variables) DeploymentName() string {
	return cmp.Or(strings.ToLower(fleet.Clean(v.Name)), fleet.DefaultName)
}

// OrganizationName is the organization's name, unchecked.
func (v Variables) OrganizationName() string { return fleet.Clean(v.Organization) }

// ServerAddress gives the server's scheme and host, whatever is wrong with the other variables.
func (v Variables) ServerAddress() (string, error) {
	text := cmp.Or(fleet.Clean(v.Address), fleet.HCPAddress)
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	// The value is not quoted back, as it may hold a password.
	u, err := url.Parse(strings.ToLower(text))
	if err != nil || !isPlainURL(u) || strings.Trim(u.Path, "/") != "" {
		return "", errors.New("TFE_ADDRESS: give only a scheme and a host, such as https://tfe.example.com")
	}
	ip, _ := netip.ParseAddr(u.Hostname())
	switch {
	case u.Scheme == "https":
		return "https://" + strings.TrimSuffix(u.Host, ":443"), nil
	case u.Scheme == "http" && (ip.IsLoopback() || u.Hostname() == "localhost"):
		return "http://" + u.Host, nil
	default:
		return "", errors.New("TFE_ADDRESS: use https; plain http is allowed only on loopback")
	}
}

// isPlainURL reports whether a URL has a host, and no password, query or fragment.
func isPlainURL(u *url.URL) bool {
	return u.Hostname() != "" && u.User == nil && u.RawQuery == "" && u.Fragment == ""
}

func (f *findings) boolean(variable, text string) bool {
	value, err := strconv.ParseBool(cmp.Or(strings.ToLower(fleet.Clean(text)), "false"))
	if err != nil {
		f.mistake("%s: use true or false, got %.40q", variable, text)
	}
	return value
}

func (f *findings) number(variable, text string, unset, least, most int) int {
	if fleet.Clean(text) == "" {
		return unset
	}
	n, err := strconv.Atoi(fleet.Clean(text))
	if err != nil || n < least || n > most {
		f.mistake("%s: use a whole number from %d to %d, got %.40q", variable, least, most, text)
		return unset
	}
	return n
}

func list(text string) []string {
	return strings.Fields(strings.ReplaceAll(fleet.Clean(text), ",", " "))
}
