package local

import (
	"context"
	"errors"
	"fmt"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ledger"
)

// Load reads the state.
func (f Folder) Load(context.Context) (ledger.State, error) {
	return readOrEmpty[ledger.State](f.path("ledger.json"))
}

// readOrEmpty takes a record that has never been written for an empty one.
func readOrEmpty[T ledger.Record](path string) (empty T, _ error) {
	record, err := readRecord[T](path)
	if errors.Is(err, fleet.ErrNotFound) {
		return empty, nil
	}
	return record, err
}

// Save writes the state's next version, if nobody else has.
func (f Folder) Save(_ context.Context, state ledger.State) error {
	state.Version++
	return saveNext(f, "ledger.json", state, func(s ledger.State) int64 { return s.Version })
}

// LoadControls reads the controls.
func (f Folder) LoadControls(context.Context) (ledger.Controls, error) {
	return readOrEmpty[ledger.Controls](f.path("controls.json"))
}

// SaveControls writes the controls' next version, if nobody else has.
func (f Folder) SaveControls(_ context.Context, controls ledger.Controls) error {
	controls.Version++
	return saveNext(f, "controls.json", controls, func(c ledger.Controls) int64 { return c.Version })
}

// saveNext writes a record if the stored one is the version before it.
func saveNext[T ledger.Record](f Folder, name string, record T, versionOf func(T) int64) error {
	return f.locked(func() error {
		stored, err := readOrEmpty[T](f.path(name))
		if err != nil {
			return err
		}
		if versionOf(stored)+1 != versionOf(record) {
			return fleet.ErrConflict
		}
		return writeRecord(f.path(name), record)
	})
}

func readRecord[T ledger.Record](path string) (record T, err error) {
	body, err := readFile(path)
	if err != nil {
		return record, err
	}
	switch record, err = ledger.ParseRecord[T](body); {
	case errors.Is(err, ledger.ErrDamaged):
		return record, fmt.Errorf("%s: %w; move that file away: %s", path, err, lostWith(record))
	case err != nil:
		return record, fmt.Errorf("%s: %w", path, err)
	default:
		return record, nil
	}
}

// lostWith says what happens without a record's file.
func lostWith[T ledger.Record](record T) string {
	switch any(record).(type) {
	case ledger.State:
		return "`dayfly serve` then adopts the running tasks, and lets them finish"
	case ledger.Controls:
		return "paused pools then serve again"
	default:
		return "history then lacks that one task"
	}
}

func writeRecord[T ledger.Record](path string, record T) error {
	body, err := ledger.EncodeRecord(record)
	if err != nil {
		return err
	}
	return writeFile(path, body)
}
