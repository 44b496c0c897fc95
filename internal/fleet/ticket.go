package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// TicketFormat is the version of a stored ticket.
const TicketFormat = 1

// TicketURLVariable carries the ticket's URL to the runner.
const TicketURLVariable = "DAYFLY_TICKET_URL"

// Timing that the dispatcher and the runner agree on.
const (
	TicketPoll = 500 * time.Millisecond
	// TicketPatience is how long a runner bears an unreadable ticket.
	TicketPatience = 2 * time.Minute
	// TicketURLLifetime outlasts a slow boot and the longest park.
	TicketURLLifetime = time.Hour
	MaxPark           = 30 * time.Minute
	// RegistrationTimeout is how long a runner waits for its agent to register.
	RegistrationTimeout = 2 * time.Minute
)

// Order is what a ticket tells its runner.
type Order string

// A ticket leaves OrderWait once, for one of the others.
const (
	OrderWait  Order = "wait"
	OrderGo    Order = "go"
	OrderLeave Order = "leave"
)

// Ticket is the private object that a runner polls. All but Order is set only with OrderGo.
type Ticket struct {
	Order       Order             `json:"order"`
	Address     string            `json:"address,omitempty"`
	Token       Secret            `json:"token,omitempty"`
	Name        string            `json:"name,omitempty"`
	Accept      []JobType         `json:"accept,omitempty"`
	IdleSeconds int               `json:"idle_seconds,omitempty"` // counted from registration
	Env         map[string]Secret `json:"env,omitempty"`          // the pool's environment and secrets
	Providers   ProviderSources   `json:"providers,omitzero"`
	TryURLs     []string          `json:"try_urls,omitempty"` // a trial reports whether these answer
	Pool        string            `json:"pool,omitempty"`     // for the runner's log lines
	Launch      LaunchID          `json:"launch,omitempty"`
}

type storedTicket struct {
	Format int `json:"v"`
	Ticket
}

// Encode gives the ticket's stored form.
func (t Ticket) Encode() ([]byte, error) {
	return json.Marshal(storedTicket{TicketFormat, t})
}

// ParseTicket reads a stored ticket. Its errors never quote the body, which may hold a token.
func ParseTicket(body []byte) (Ticket, error) {
	var stored storedTicket
	if json.Unmarshal(body, &stored) != nil {
		return Ticket{}, errors.New("the ticket is not valid JSON")
	}
	if stored.Format != TicketFormat {
		return Ticket{}, fmt.Errorf("the ticket has format %d, and this runner reads %d: rebuild the image", stored.Format, TicketFormat)
	}
	switch stored.Order {
	case OrderWait, OrderLeave:
	case OrderGo:
		if stored.Token == "" || stored.Name == "" || stored.Address == "" || len(stored.Accept) == 0 || stored.IdleSeconds <= 0 {
			return Ticket{}, errors.New("the ticket says go but lacks a token, name, address, job types or idle timeout")
		}
	default:
		return Ticket{}, errors.New("the ticket's order is not wait, go or leave")
	}
	return stored.Ticket, nil
}
