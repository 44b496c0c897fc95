package metrics

import (
	"strings"
	"testing"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

func TestOnlyWhatWasCountedIsWritten(t *testing.T) {
	const head = `{"_aws":{"Timestamp":1700000000123,"CloudWatchMetrics":[{"Namespace":"Dayfly","Dimensions":[["Deployment"]],"Metrics":[`
	for want, counted := range map[string]fleet.Metrics{
		"": {},
		head + `{"Name":"ReadTFE","Unit":"Count"}]}]},"Deployment":"prod","ReadTFE":1}` + "\n": {ReadTFE: true},
		head + `{"Name":"OldestWaitSeconds","Unit":"Seconds"},{"Name":"OpenBreakers","Unit":"Count"},{"Name":"DiedWithJob","Unit":"Count"},{"Name":"FoundBySweep","Unit":"Count"}]}]},` +
			`"Deployment":"prod","OldestWaitSeconds":90,"OpenBreakers":2,"DiedWithJob":3,"FoundBySweep":4}` + "\n": {
			OldestWait: 90 * time.Second, OpenBreakers: 2, DiedWithJob: 3, FoundBySweep: 4,
		},
	} {
		var got strings.Builder
		if err := Write(&got, "prod", counted, time.UnixMilli(1700000000123)); err != nil || got.String() != want {
			t.Errorf("got %s (%v)\nwant %s", &got, err, want)
		}
	}
}
