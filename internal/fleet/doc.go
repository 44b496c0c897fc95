// Package fleet holds Dayfly's vocabulary as types: settings, hints, runs, launches, tickets and the
// ledger. Every other package speaks in these terms, and this one imports none of them.
package fleet
