package providertest

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
)

// Tokens that a Site knows.
const (
	AdminToken = "site-admin"
	TeamToken  = "team"
)

// Download is where a Terraform version is hosted for one CPU.
type Download struct {
	URL  string `json:"url"`
	SHA  string `json:"sha"`
	OS   string `json:"os"`
	Arch string `json:"arch"`
}

// Version is a Terraform version as the admin API has it.
type Version struct {
	Version  string     `json:"version"`
	URL      string     `json:"url,omitempty"`
	SHA      string     `json:"sha,omitempty"`
	Enabled  bool       `json:"enabled"`
	Official bool       `json:"official"`
	Archs    []Download `json:"archs,omitempty"`
}

type versionResource struct {
	ID         string  `json:"id"`
	Type       string  `json:"type"`
	Attributes Version `json:"attributes"`
}

// Site simulates Terraform Enterprise's admin API for Terraform versions.
type Site struct {
	HCP      bool // it has no admin API
	NoArchs  bool // it is from before versions had several CPUs
	Versions []Version
	mu       sync.Mutex
}

// Serve starts the site and gives its address.
func (s *Site) Serve(t testing.TB) string {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v2/ping", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("TFP-AppName", "Terraform Enterprise")
		if s.HCP {
			w.Header().Set("TFP-AppName", "HCP Terraform")
		}
		w.WriteHeader(http.StatusNoContent)
	})
	mux.HandleFunc("/api/v2/admin/terraform-versions", func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		w.Header().Set("Content-Type", "application/vnd.api+json")
		switch token := r.Header.Get("Authorization"); {
		case token != "Bearer "+AdminToken && token != "Bearer "+TeamToken:
			w.WriteHeader(http.StatusUnauthorized)
		case token != "Bearer "+AdminToken || s.HCP:
			w.WriteHeader(http.StatusNotFound)
		case r.Method == http.MethodPost:
			s.create(w, r)
		default:
			s.list(w, r.URL.Query().Get("filter[version]"))
		}
	})
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	return server.URL
}

func (s *Site) list(w http.ResponseWriter, filter string) {
	found := []versionResource{}
	for _, v := range s.Versions {
		if filter == "" || filter == v.Version {
			found = append(found, versionResource{"tool-" + v.Version, "terraform-versions", v})
		}
	}
	writeData(w, found)
}

func (s *Site) create(w http.ResponseWriter, r *http.Request) {
	var document struct{ Data versionResource }
	err := json.NewDecoder(r.Body).Decode(&document)
	v := document.Data.Attributes
	taken := slices.ContainsFunc(s.Versions, func(other Version) bool { return other.Version == v.Version })
	located := v.URL != "" && v.SHA != "" || len(v.Archs) > 0 && !s.NoArchs
	if err != nil || document.Data.Type != "terraform-versions" || v.Version == "" || taken || !located {
		http.Error(w, `{"errors":[{"status":"422","title":"invalid attribute"}]}`, http.StatusUnprocessableEntity)
		return
	}
	s.Versions = append(s.Versions, v)
	document.Data.ID = "tool-" + v.Version
	w.WriteHeader(http.StatusCreated)
	writeData(w, document.Data)
}

func writeData[Data any](w http.ResponseWriter, data Data) {
	_ = json.NewEncoder(w).Encode(map[string]Data{"data": data}) // a client that has gone needs no answer
}
