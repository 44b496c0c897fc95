// Package metrics writes CloudWatch's embedded metric format.
package metrics

import (
	"encoding/json"
	"io"
	"time"

	"github.com/dayfly/dayfly/internal/fleet"
)

type line struct {
	AWS struct {
		Timestamp         int64
		CloudWatchMetrics []directive
	} `json:"_aws"`
	Deployment        string
	ReadTFE           int `json:",omitempty"`
	OldestWaitSeconds int `json:",omitempty"`
	OpenBreakers      int `json:",omitempty"`
	DiedWithJob       int `json:",omitempty"`
	FoundBySweep      int `json:",omitempty"`
}

type directive struct {
	Namespace  string
	Dimensions [][]string
	Metrics    []metric
}

type metric struct{ Name, Unit string }

// Write leaves out what is 0, as a metric is billed only for the hours in which it has data.
func Write(output io.Writer, deployment string, counted fleet.Metrics, now time.Time) error {
	l := line{
		Deployment: deployment, OldestWaitSeconds: int(counted.OldestWait.Seconds()),
		OpenBreakers: counted.OpenBreakers, DiedWithJob: counted.DiedWithJob, FoundBySweep: counted.FoundBySweep,
	}
	if counted.ReadTFE {
		l.ReadTFE = 1
	}
	d := directive{Namespace: "Dayfly", Dimensions: [][]string{{"Deployment"}}}
	declare := func(name, unit string, value int) {
		if value > 0 {
			d.Metrics = append(d.Metrics, metric{name, unit})
		}
	}
	declare("ReadTFE", "Count", l.ReadTFE)
	declare("OldestWaitSeconds", "Seconds", l.OldestWaitSeconds)
	declare("OpenBreakers", "Count", l.OpenBreakers)
	declare("DiedWithJob", "Count", l.DiedWithJob)
	declare("FoundBySweep", "Count", l.FoundBySweep)
	if len(d.Metrics) == 0 {
		return nil
	}
	l.AWS.Timestamp, l.AWS.CloudWatchMetrics = now.UnixMilli(), []directive{d}
	return json.NewEncoder(output).Encode(l)
}
