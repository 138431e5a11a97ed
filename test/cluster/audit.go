package cluster

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"

	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
)

const auditLog = "audit.log"

// auditPolicy records the writes of everyone but the control plane and the test itself.
const auditPolicy = `
apiVersion: audit.k8s.io/v1
kind: Policy
omitStages: [RequestReceived]
rules:
  - {level: None, users: [` + adminUser + `, "system:apiserver"]}
  - {level: Metadata, verbs: [create, update, patch, delete, deletecollection]}
`

func auditFlags(dir string) ([]string, error) {
	policy := filepath.Join(dir, "audit-policy.yaml")
	flags := []string{"--audit-policy-file=" + policy, "--audit-log-path=" + filepath.Join(dir, auditLog)}
	return flags, os.WriteFile(policy, []byte(auditPolicy), 0o600)
}

// Write is one request to change something, as the API server's audit log has it.
type Write struct {
	User      string
	Verb      string // create, update, patch, delete
	Resource  string // with its subresource: pods, pods/binding
	Namespace string
	Name      string
	Code      int32 // the HTTP status
	DryRun    bool
}

// Writes lists, in order, what clients other than the administrator have asked to change since
// this Cluster was handed out.
func (c *Cluster) Writes() []Write {
	c.t.Helper()
	text, err := os.ReadFile(filepath.Join(c.Dir, auditLog))
	c.Must(err)
	var writes []Write
	for line := range bytes.Lines(text) {
		var event auditv1.Event
		// The last line may be half written.
		if json.Unmarshal(line, &event) != nil || event.ObjectRef == nil || event.ResponseStatus == nil ||
			event.RequestReceivedTimestamp.Time.Before(c.since) {
			continue
		}
		write := Write{event.User.Username, event.Verb, event.ObjectRef.Resource,
			event.ObjectRef.Namespace, event.ObjectRef.Name, event.ResponseStatus.Code, strings.Contains(event.RequestURI, "dryRun=")}
		if event.ObjectRef.Subresource != "" {
			write.Resource += "/" + event.ObjectRef.Subresource
		}
		writes = append(writes, write)
	}
	return writes
}
