package local

import (
	"context"
	"errors"
	"os"

	"github.com/dayfly/dayfly/internal/fleet"
)

// Tickets keeps tickets as files that only their owner can read.
type Tickets struct{ Folder Folder }

// Create writes a waiting ticket, unless there is one.
func (t Tickets) Create(_ context.Context, launch fleet.LaunchID) error {
	return t.Folder.locked(func() error {
		if _, err := t.order(launch); !errors.Is(err, fleet.ErrNotFound) {
			return err
		}
		return t.write(launch, fleet.Ticket{Order: fleet.OrderWait})
	})
}

// Settle replaces a waiting ticket, and returns the order that stands.
func (t Tickets) Settle(_ context.Context, launch fleet.LaunchID, ticket fleet.Ticket) (order fleet.Order, err error) {
	err = t.Folder.locked(func() error {
		if order, err = t.order(launch); err != nil || order != fleet.OrderWait {
			return err
		}
		order = ticket.Order
		return t.write(launch, ticket)
	})
	return order, err
}

// Delete removes a ticket.
func (t Tickets) Delete(_ context.Context, launch fleet.LaunchID) error {
	return os.RemoveAll(t.Folder.path(fleet.TicketKey(launch)))
}

// List names the launches that have a ticket.
func (t Tickets) List(context.Context) ([]fleet.LaunchID, error) { return t.Folder.launches("tickets") }

func (t Tickets) order(launch fleet.LaunchID) (fleet.Order, error) {
	body, err := readFile(t.Folder.path(fleet.TicketKey(launch)))
	if err != nil {
		return "", err
	}
	ticket, err := fleet.ParseTicket(body)
	return ticket.Order, err
}

func (t Tickets) write(launch fleet.LaunchID, ticket fleet.Ticket) error {
	body, err := ticket.Encode()
	if err != nil {
		return err
	}
	return writeFile(t.Folder.path(fleet.TicketKey(launch)), body)
}
