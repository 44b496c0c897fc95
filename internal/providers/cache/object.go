package cache

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/providers"
)

// storePatience is how long a fetch bears a store that sends nothing.
const storePatience = 5 * time.Second

var (
	errStalled = fmt.Errorf("the store sent nothing for %s", storePatience)
	errDamaged = errors.New("the stored copy is damaged")
)

// download reads an object of the store. It keeps its own failure, to tell a bad connection from a damaged object.
type download struct {
	ctx      context.Context
	body     io.ReadCloser
	watchdog *time.Timer
	failure  error
}

// openObject reads a presigned URL or, in local mode, a file URL.
func openObject(ctx context.Context, address fleet.Secret) (*download, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	d := &download{ctx: ctx, watchdog: time.AfterFunc(storePatience, func() { cancel(errStalled) })}
	defer d.watchdog.Stop()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, string(address), nil)
	switch {
	case err != nil:
		err = fleet.WithoutURL(err)
	case request.URL.Scheme == "file":
		d.body, err = os.Open(request.URL.Path)
	default:
		var response *http.Response
		if response, err = send(http.DefaultClient, request); err == nil { //nolint:bodyclose // The caller does.
			d.body = response.Body
		}
	}
	return d, err
}

func (d *download) Read(into []byte) (int, error) {
	d.watchdog.Reset(storePatience)
	defer d.watchdog.Stop()
	n, err := untilDone{d.ctx, d.body}.Read(into)
	if err != nil && !errors.Is(err, io.EOF) {
		d.failure = err
	}
	return n, err
}

// blame puts an error in unpacking down to the object, unless the disk or the connection failed.
func (d *download) blame(err error) error {
	_, writeFailed := errors.AsType[*fs.PathError](err)
	_, renameFailed := errors.AsType[*os.LinkError](err)
	if err == nil || writeFailed || renameFailed || d.failure != nil || d.ctx.Err() != nil {
		return err
	}
	return fmt.Errorf("%w: %w", errDamaged, err)
}

// putObject writes to a presigned URL or a file URL. Readers see all of the object or none.
func putObject(ctx context.Context, address fleet.Secret, content io.Reader, size int64) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPut, string(address), content)
	if err != nil {
		return fleet.WithoutURL(err)
	}
	if request.URL.Scheme == "file" {
		if err := os.MkdirAll(filepath.Dir(request.URL.Path), 0o700); err != nil {
			return err
		}
		return providers.SaveFile(request.URL.Path, content, 0o600)
	}
	request.ContentLength = size
	answer, err := send(http.DefaultClient, request)
	if err != nil {
		return err
	}
	return answer.Body.Close()
}

// statusError is an answer other than 200.
type statusError struct {
	host   string
	status int
}

func (e statusError) Error() string { return fmt.Sprintf("%s answered %d", e.host, e.status) }

// send gives only a 200. Its errors name only the host, because a URL may be signed.
func send(client *http.Client, request *http.Request) (*http.Response, error) {
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.URL.Host, fleet.WithoutURL(err))
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, statusError{request.URL.Host, response.StatusCode}
	}
	return response, nil
}
