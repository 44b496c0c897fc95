package supervise

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"sync"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

const (
	requestTimeout = 5 * time.Second
	maxTicket      = 1 << 20
)

// park polls until the ticket leaves wait. Being stopped, or parked for too long, counts as leave.
func park(ctx context.Context, clock fleet.Clock, read func(context.Context) (fleet.Ticket, error)) (fleet.Ticket, error) {
	began := clock.Now()
	for readAt := began; ; {
		ticket, err := read(ctx)
		switch now := clock.Now(); {
		case ctx.Err() != nil:
		case err == nil && ticket.Order != fleet.OrderWait:
			return ticket, nil
		case err == nil:
			readAt = now
		case now.Sub(readAt) >= fleet.TicketPatience:
			return fleet.Ticket{}, err
		}
		if awake := clock.Sleep(ctx, fleet.TicketPoll) == nil; !awake || clock.Now().Sub(began) >= fleet.MaxPark {
			return fleet.Ticket{Order: fleet.OrderLeave}, nil
		}
	}
}

// ticketReader reads a presigned URL or, in local mode, a file URL. Its errors never hold the URL.
func ticketReader(ticketURL string) func(context.Context) (fleet.Ticket, error) {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.RegisterProtocol("file", http.NewFileTransport(http.Dir("/")))
	client := &http.Client{Transport: transport, Timeout: requestTimeout}
	return func(ctx context.Context) (fleet.Ticket, error) {
		response, err := get(ctx, client, ticketURL)
		if err != nil {
			return fleet.Ticket{}, err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return fleet.Ticket{}, fmt.Errorf("the ticket's store answered %d", response.StatusCode)
		}
		body, err := io.ReadAll(io.LimitReader(response.Body, maxTicket))
		if err != nil {
			return fleet.Ticket{}, err
		}
		return fleet.ParseTicket(body)
	}
}

func get(ctx context.Context, client *http.Client, address string) (response *http.Response, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err == nil {
		response, err = client.Do(request)
	}
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		err = withURL.Err
	}
	return response, err
}

// tryURLs logs whether each URL gives any answer, for `dayfly doctor` to read.
func tryURLs(ctx context.Context, log *slog.Logger, urls []string) {
	client := &http.Client{Timeout: requestTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	var tries sync.WaitGroup
	for _, address := range urls {
		tries.Go(func() {
			response, err := get(ctx, client, address)
			if err != nil {
				log.Warn(fleet.LogTriedURL, "url", address, "error", err.Error())
				return
			}
			response.Body.Close()
			log.Info(fleet.LogTriedURL, "url", address)
		})
	}
	tries.Wait()
}
