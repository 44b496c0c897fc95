package supervise

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
	"github.com/dayfly/dayfly/internal/ticket"
)

const (
	requestTimeout = 5 * time.Second
	maxTicket      = 1 << 20
)

type readTicket func(context.Context) (ticket.Ticket, error)

// park polls until the ticket leaves wait. Being stopped, or parked for too long, counts as leave.
func park(ctx context.Context, clock fleet.Clock, read readTicket) (ticket.Ticket, error) {
	began := clock.Now()
	for readAt := began; ; {
		issued, err := read(ctx)
		switch now := clock.Now(); {
		case ctx.Err() != nil:
		case err == nil && issued.Order != ticket.Wait:
			return issued, nil
		case err == nil:
			readAt = now
		case now.Sub(readAt) >= ticket.Patience:
			return ticket.Ticket{}, err
		}
		if awake := clock.Sleep(ctx, ticket.Poll) == nil; !awake || clock.Now().Sub(began) >= ticket.MaxPark {
			return ticket.Ticket{Order: ticket.Leave}, nil
		}
	}
}

// ticketReader reads a presigned URL or, in local mode, a file URL. Its errors never hold the URL.
func ticketReader(ticketURL string) readTicket {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.RegisterProtocol("file", http.NewFileTransport(http.Dir("/")))
	client := &http.Client{Transport: transport, Timeout: requestTimeout}
	// A waiting ticket with an offer has tens of kilobytes, so it is sent again only when it has changed.
	var known ticket.Ticket
	unlessKnown := http.Header{}
	return func(ctx context.Context) (ticket.Ticket, error) {
		response, err := get(ctx, client, ticketURL, unlessKnown)
		if err != nil {
			return ticket.Ticket{}, err
		}
		defer response.Body.Close()
		if response.StatusCode == http.StatusNotModified && known.Order != "" {
			return known, nil
		}
		if response.StatusCode != http.StatusOK {
			return ticket.Ticket{}, fmt.Errorf("the ticket's store answered %d", response.StatusCode)
		}
		body, err := io.ReadAll(io.LimitReader(response.Body, maxTicket))
		if err != nil {
			return ticket.Ticket{}, err
		}
		issued, err := ticket.Parse(body)
		if tag := response.Header.Get("ETag"); err == nil && tag != "" {
			known = issued
			unlessKnown.Set("If-None-Match", tag)
		}
		return issued, err
	}
}

func get(ctx context.Context, client *http.Client, address string, header http.Header) (*http.Response, error) {
	var response *http.Response
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err == nil {
		maps.Copy(request.Header, header)
		response, err = client.Do(request)
	}
	return response, fleet.WithoutURL(err)
}

// tryURLs logs whether each URL gives a job any answer, for `dayfly doctor` to read.
func (r *Runner) tryURLs(ctx context.Context, urls []string, env environment) {
	if len(urls) == 0 {
		return
	}
	client := &http.Client{
		Transport:     r.Providers.Transport(env),
		Timeout:       requestTimeout,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	var tries sync.WaitGroup
	for _, address := range urls {
		tries.Go(func() {
			response, err := get(ctx, client, address, nil)
			if err != nil {
				r.log.Warn(ticket.LogTriedURL, "url", address, "error", err.Error())
				return
			}
			response.Body.Close()
			r.log.Info(ticket.LogTriedURL, "url", address)
		})
	}
	tries.Wait()
}
