package fleet

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// These are stored forms of format 1. Every later release must read them as they stand.
const (
	hintV1   = `{"v":1,"kind":"webhook","run":"run-1","callback":{"url":"https://tfe.example/cb","token":"s3cret"}}`
	ticketV1 = `{"v":1,"order":"go","address":"https://tfe.example","token":"s3cret","name":"dayfly-prod-0123456789ab",` +
		`"accept":["plan"],"idle_seconds":65,"env":{"A":"b"},"providers":{"air_gapped":true},"pool":"prod","launch":"0123456789ab"}`
)

func TestHintFormat1Opens(t *testing.T) {
	got, err := ParseHint([]byte(hintV1))
	want := Hint{Kind: HintWebhook, Run: "run-1", Callback: &Callback{URL: "https://tfe.example/cb", Token: "s3cret"}}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, difference %s", err, diff)
	}
}

func TestTicketFormat1Opens(t *testing.T) {
	got, err := ParseTicket([]byte(ticketV1))
	want := Ticket{
		Order: OrderGo, Address: "https://tfe.example", Token: "s3cret", Name: "dayfly-prod-0123456789ab", Accept: []JobType{JobPlan},
		IdleSeconds: 65, Env: map[string]Secret{"A": "b"}, Providers: ProviderSources{AirGapped: true}, Pool: "prod", Launch: "0123456789ab",
	}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("error %v, difference %s", err, diff)
	}
}

func TestStateFormat1OpensWhole(t *testing.T) {
	stored, err := os.ReadFile("testdata/state-v1.json")
	if err != nil {
		t.Fatal(err)
	}
	var state State
	if err := json.Unmarshal(stored, &state); err != nil {
		t.Fatal(err)
	}
	again, err := json.MarshalIndent(state, "", "  ")
	if diff := cmp.Diff(strings.TrimSpace(string(stored)), string(again)); err != nil || diff != "" {
		t.Errorf("error %v, lost or changed: %s", err, diff)
	}
}

func TestUnreadableBodiesAreRefusedWithoutBeingQuoted(t *testing.T) {
	for _, body := range []string{
		`s3cret`, `{"v":"s3cret"}`, `{"v":2,"order":"wait","token":"s3cret"}`, `{"order":"s3cret"}`, `{"v":1,"order":["s3cret"],"kind":["s3cret"]}`,
	} {
		_, hintErr := ParseHint([]byte(body))
		_, ticketErr := ParseTicket([]byte(body))
		for _, err := range []error{hintErr, ticketErr} {
			if err == nil || strings.Contains(err.Error(), "s3cret") {
				t.Errorf("%s: got error %v", body, err)
			}
		}
	}
}

func TestGoTicketWithoutATokenIsRefused(t *testing.T) {
	if _, err := ParseTicket([]byte(strings.Replace(ticketV1, "s3cret", "", 1))); err == nil {
		t.Error("got no error")
	}
}

// fuzzStoredForm checks that whatever parses is stored and read back unchanged.
func fuzzStoredForm[T interface{ Encode() ([]byte, error) }](f *testing.F, parse func([]byte) (T, error), seeds ...string) {
	for _, seed := range seeds {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, body []byte) {
		first, err := parse(body)
		if err != nil {
			return
		}
		stored, err := first.Encode()
		if err != nil {
			t.Fatal(err)
		}
		second, err := parse(stored)
		if err != nil {
			t.Fatal(err)
		}
		if again, _ := second.Encode(); string(again) != string(stored) {
			t.Errorf("%s became %s", stored, again)
		}
	})
}

func FuzzParseHint(f *testing.F) {
	fuzzStoredForm(f, ParseHint, hintV1, `{"v":1,"kind":"tick"}`, `{"v":1,"callback":null}`, `null`)
}

func FuzzParseTicket(f *testing.F) {
	fuzzStoredForm(f, ParseTicket, ticketV1, `{"v":1,"order":"wait"}`, `{"v":1,"order":"go"}`, `[]`)
}
