package world

import (
	"context"
	"log/slog"
	"time"
)

// Line is one of the functions' log lines.
type Line struct {
	At      time.Time
	Warning bool
	Message string
	Fields  string // as key=value
}

func (l Line) String() string { return l.At.Sub(Start).String() + " " + l.Message + l.Fields }

// recorder is a slog.Handler that fills the world's log.
type recorder struct {
	world   *World
	process *process // nil for the webhook function
}

func (r recorder) Enabled(context.Context, slog.Level) bool {
	return r.process == nil || !r.process.dead
}

func (r recorder) Handle(_ context.Context, record slog.Record) error {
	line := Line{At: r.world.Clock.Now(), Warning: record.Level >= slog.LevelWarn, Message: record.Message}
	record.Attrs(func(attr slog.Attr) bool {
		line.Fields += " " + attr.Key + "=" + attr.Value.Resolve().String()
		return true
	})
	r.world.checker.noSecret("a log line", line.Message, line.Fields)
	r.world.Log = append(r.world.Log, line)
	return nil
}

func (r recorder) WithAttrs([]slog.Attr) slog.Handler { return r }
func (r recorder) WithGroup(string) slog.Handler      { return r }
