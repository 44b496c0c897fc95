//go:build check

package rig

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
)

// Recorder is an AWS endpoint that notes what each request needs of IAM, and passes it on.
type Recorder struct {
	URL string

	mu    sync.Mutex
	calls []Call
}

// credential is in the Authorization header, or in the query of a presigned URL.
var credential = regexp.MustCompile(`(\w+)/\d{8}/[\w-]+/([\w-]+)/aws4_request`)

// Record sends ECS's requests to the handler, since moto's ECS cannot run tasks, and all others to moto.
func Record(t testing.TB, moto string, ecs http.Handler, d Deployment) *Recorder {
	t.Helper()
	target, err := url.Parse(moto)
	Must(t, err)
	recorder, proxy := &Recorder{}, httputil.NewSingleHostReverseProxy(target)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		signer := credential.FindStringSubmatch(r.Header.Get("Authorization") + r.URL.Query().Get("X-Amz-Credential"))
		body, err := io.ReadAll(r.Body)
		if signer == nil || err != nil {
			t.Errorf("%s %s is unsigned or cut short", r.Method, r.URL.Path)
			return
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		role, service := Role(signer[1]), signer[2]
		for _, call := range d.needs(service, r, body) {
			call.Role = role
			recorder.note(call)
		}
		if service == "ecs" {
			ecs.ServeHTTP(w, r)
		} else {
			proxy.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	recorder.URL = server.URL
	return recorder
}

func (r *Recorder) note(call Call) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Contains(r.calls, call) {
		r.calls = append(r.calls, call)
	}
}

// Calls gives each distinct call once.
func (r *Recorder) Calls() []Call {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.calls)
}

// request holds the members of JSON requests that name a resource.
type request struct {
	QueueURL, TableName, SecretID, Name string
	RequestItems                        map[string]json.RawMessage
	Cluster, TaskDefinition, Task       string
	Tasks                               []string
	Tags                                []json.RawMessage
	Overrides                           struct{ TaskRoleArn string }
}

func arn(service, resource string) string {
	return "arn:aws:" + service + ":" + Region + ":" + Account + ":" + resource
}

// needs gives a request it does not know no resource, so that no scoped policy can allow it.
func (d Deployment) needs(service string, r *http.Request, body []byte) (calls []Call) {
	if service == "s3" {
		return []Call{s3Need(r)}
	}
	var in request
	_ = json.Unmarshal(body, &in) // what cannot be read names no resource
	action := service + ":" + strings.TrimPrefix(path.Ext(r.Header.Get("X-Amz-Target")), ".")
	call := Call{Action: action}
	switch {
	case service == "sqs":
		call.Action, call.Resource = strings.TrimSuffix(action, "Batch"), arn(service, path.Base(in.QueueURL))
	case service == "ssm":
		call.Resource = arn(service, "parameter"+in.Name)
	case service == "secretsmanager":
		call.Resource = in.SecretID
		if !strings.HasPrefix(in.SecretID, "arn:") {
			call.Resource = arn(service, "secret:"+in.SecretID+"-AbCdEf")
		}
	case action == "dynamodb:BatchWriteItem":
		for table := range in.RequestItems {
			calls = append(calls, Call{Action: action, Resource: arn(service, "table/"+table)})
		}
		return calls
	case service == "dynamodb":
		call.Resource = arn(service, "table/"+in.TableName)
	case action == "ecs:RunTask":
		return d.runTaskNeeds(in)
	case action == "ecs:ListTasks":
		call.Resource, call.Key, call.Value = "*", "ecs:cluster", in.Cluster
	case action == "ecs:StopTask":
		call.Resource = in.Task
	case action == "ecs:DescribeTasks":
		for _, task := range in.Tasks {
			calls = append(calls, Call{Action: action, Resource: task})
		}
		return calls
	}
	return []Call{call}
}

func (d Deployment) runTaskNeeds(in request) []Call {
	calls := []Call{{Action: "ecs:RunTask", Resource: in.TaskDefinition, Key: "ecs:cluster", Value: in.Cluster}}
	for _, role := range []string{d.ARN(Execution), d.ARN(Task), in.Overrides.TaskRoleArn} {
		if role != "" {
			calls = append(calls, Call{Action: "iam:PassRole", Resource: role, Key: "iam:PassedToService", Value: "ecs-tasks.amazonaws.com"})
		}
	}
	if len(in.Tags) > 0 {
		calls = append(calls, Call{Action: "ecs:TagResource", Resource: arn("ecs", "task/"+path.Base(in.Cluster)+"/new"), Key: "ecs:CreateAction", Value: "RunTask"})
	}
	return calls
}

func s3Need(r *http.Request) Call {
	call := Call{Action: "s3:" + r.Method, Resource: "arn:aws:s3:::" + strings.Trim(r.URL.Path, "/")}
	switch query := r.URL.Query(); {
	case query.Has("list-type"):
		call.Action = "s3:ListBucket"
	case query.Has("location"):
		call.Action = "s3:GetBucketLocation"
	case query.Has("x-id"):
		call.Action = "s3:" + query.Get("x-id")
	}
	return call
}
