package parameters

import (
	"errors"
	"strings"
	"testing"

	"github.com/aws/aws-sdk-go-v2/service/ssm"

	"github.com/dayfly/dayfly/internal/aws/awstest"
	"github.com/dayfly/dayfly/internal/fleet"
)

func TestGet(t *testing.T) {
	store := Store{ssm.NewFromConfig(awstest.Config(awstest.Values{"/pools": "{}"}))}
	if got, err := store.Get(t.Context(), "/pools"); got != "{}" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := store.Get(t.Context(), "/other"); !errors.Is(err, fleet.ErrNotFound) || !strings.Contains(err.Error(), "/other") {
		t.Errorf("got %v, want the missing parameter named", err)
	}
}
