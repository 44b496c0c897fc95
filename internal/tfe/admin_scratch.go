package tfe

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	gotfe "github.com/hashicorp/go-tfe"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/retry"
)

// These calls make a workspace of Dayfly's own and drive a run in it. They need more rights than the dispatcher has.

// Scratch describes a workspace to create, in the organization's default project.
type Scratch struct {
	Name, Description string
	Terraform         string // its version; empty is the server's latest
}

// CreateWorkspace creates a workspace that is on no pool of its own yet, and returns its id.
func (a *Admin) CreateWorkspace(ctx context.Context, scratch Scratch) (string, error) {
	options := gotfe.WorkspaceCreateOptions{Name: &scratch.Name, Description: &scratch.Description}
	if scratch.Terraform != "" {
		options.TerraformVersion = &scratch.Terraform
	}
	created, err := safely(func() (*gotfe.Workspace, error) {
		return a.api.Workspaces.Create(ctx, a.organization, options)
	})
	if err != nil {
		return "", err
	}
	return created.ID, nil
}

// DeleteWorkspace deletes a workspace with its runs and its state, whatever that holds.
func (a *Admin) DeleteWorkspace(ctx context.Context, id string) error {
	return a.delete(ctx, pathOf("workspaces", id))
}

// Upload gives a workspace a configuration, as paths and contents, and returns its id once TFE has unpacked it.
// It starts no run.
func (a *Admin) Upload(ctx context.Context, workspaceID string, files map[string]string) (string, error) {
	archive, err := tarGzip(files)
	if err != nil {
		return "", err
	}
	versions := a.api.ConfigurationVersions
	version, err := safely(func() (*gotfe.ConfigurationVersion, error) {
		return versions.Create(ctx, workspaceID, gotfe.ConfigurationVersionCreateOptions{AutoQueueRuns: new(false)})
	})
	if err != nil {
		return "", err
	}
	if err := versions.UploadTarGzip(ctx, version.UploadURL, bytes.NewReader(archive)); err != nil {
		return "", fmt.Errorf("uploading the configuration: %w", fleet.WithoutURL(err))
	}
	return version.ID, a.awaitUnpacked(ctx, version.ID)
}

func (a *Admin) awaitUnpacked(ctx context.Context, versionID string) error {
	path := pathOf("configuration-versions", versionID)
	return retry.Call(ctx, func() error {
		switch now, err := get[gotfe.ConfigurationVersion](ctx, a.Client, path, nil); {
		case err != nil:
			return err
		case now.Status == gotfe.ConfigurationErrored:
			return errors.New("TFE refused the configuration: " + fleet.Plain(now.ErrorMessage))
		case now.Status != gotfe.ConfigurationUploaded:
			return retry.Busy.Mark(errors.New("TFE has not unpacked the configuration that was uploaded"))
		default:
			return nil
		}
	})
}

func tarGzip(files map[string]string) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &tar.Header{Name: name, Mode: 0o644, Size: int64(len(files[name])), ModTime: time.Now()}
		if err := archive.WriteHeader(header); err != nil {
			return nil, err
		}
		if _, err := io.WriteString(archive, files[name]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), compressor.Close())
	return packed.Bytes(), err
}

// NewRun describes a run to create.
type NewRun struct {
	WorkspaceID, ConfigurationID string
	Message                      string
	PlanOnly, AutoApply          bool
}

// CreateRun queues a run and returns its id.
func (a *Admin) CreateRun(ctx context.Context, run NewRun) (string, error) {
	created, err := safely(func() (*gotfe.Run, error) {
		return a.api.Runs.Create(ctx, gotfe.RunCreateOptions{
			Workspace:            &gotfe.Workspace{ID: run.WorkspaceID},
			ConfigurationVersion: &gotfe.ConfigurationVersion{ID: run.ConfigurationID},
			Message:              &run.Message,
			PlanOnly:             &run.PlanOnly,
			AutoApply:            &run.AutoApply,
		})
	})
	if err != nil {
		return "", err
	}
	return created.ID, nil
}

// CancelRun cancels or discards a run, whichever TFE offers. It does nothing to a run that offers neither.
func (a *Admin) CancelRun(ctx context.Context, id string) error {
	end := func() error {
		switch run, err := a.readRun(ctx, id); {
		case err != nil:
			return err
		case run.Actions.IsCancelable:
			return a.api.Runs.Cancel(repeatable.mark(ctx), id, gotfe.RunCancelOptions{})
		case run.Actions.IsDiscardable:
			return a.api.Runs.Discard(repeatable.mark(ctx), id, gotfe.RunDiscardOptions{})
		default:
			return nil
		}
	}
	err := end()
	if StatusOf(err) == http.StatusConflict { // the run moved on between the two requests
		err = end()
	}
	return fleet.WithoutURL(err)
}

// JobLog reads what a run's plan or apply has logged so far. It is empty for a job that has not started.
func (a *Admin) JobLog(ctx context.Context, runID string, job fleet.JobType) (string, error) {
	run, err := a.readRun(ctx, runID)
	var logURL string
	switch {
	case err != nil:
		return "", err
	case job == fleet.JobPlan && run.Plan != nil:
		logURL = run.Plan.LogURL
	case job == fleet.JobApply && run.Apply != nil:
		logURL = run.Apply.LogURL
	}
	if logURL == "" {
		return "", nil
	}
	_, log, err := a.fetch(ctx, logURL)
	// TFE puts the control characters STX and ETX around a log.
	return strings.Trim(string(log), "\x02\x03"), err
}
