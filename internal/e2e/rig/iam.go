//go:build check

package rig

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Call is a request as IAM sees it.
type Call struct {
	Role             Role
	Action, Resource string
	// Key and Value are the one condition key that the request brings, if any.
	Key, Value string
}

// Rule is what a statement says of one action on one resource.
type Rule struct {
	Effect, Action, Resource string
	Except                   bool // the resource is a NotResource
	Principal, Condition     Node
}

// Policy is a policy document, however its statements were grouped. moto cannot evaluate one.
type Policy []Rule

// ParsePolicy reads a document.
func ParsePolicy(document Node) (policy Policy) {
	for _, statement := range document.At("Statement").List() {
		excepted := statement.At("NotResource").Texts()
		for _, action := range statement.At("Action").Texts() {
			for _, resource := range append(statement.At("Resource").Texts(), excepted...) {
				policy = append(policy, Rule{statement.At("Effect").Text(), action, resource, excepted != nil, statement.At("Principal"), statement.At("Condition")})
			}
		}
	}
	return policy
}

// Lines are the same for policies that grant the same.
func (p Policy) Lines() (lines []string) {
	for _, rule := range p {
		lines = append(lines, fmt.Sprintf("%s %s %s on %s except=%t if %s", rule.Effect, rule.Principal.Meaning(), rule.Action, rule.Resource, rule.Except, rule.Condition.Meaning()))
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// Says reports whether a rule with the effect applies to a call, made over TLS by the principal.
func (p Policy) Says(effect, principal string, call Call) bool {
	context := map[string]string{call.Key: call.Value, "aws:PrincipalArn": principal, "aws:SecureTransport": "true"}
	return slices.ContainsFunc(p, func(rule Rule) bool {
		return rule.Effect == effect && like(rule.Action, call.Action) && like(rule.Resource, call.Resource) != rule.Except && met(rule.Condition, context)
	})
}

func met(condition Node, context map[string]string) bool {
	for operator, keys := range condition.Members() {
		if !slices.Contains([]string{"StringEquals", "ArnEquals", "ArnNotEquals", "Bool"}, operator) {
			panic("cannot evaluate the condition operator " + operator)
		}
		for key, values := range keys.Members() {
			if slices.Contains(values.Texts(), context[key]) == (operator == "ArnNotEquals") {
				return false
			}
		}
	}
	return true
}

func like(pattern, text string) bool {
	expression := strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(pattern))
	return regexp.MustCompile("^" + expression + "$").MatchString(text)
}
