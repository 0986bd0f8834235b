// Package policies has what streams and connectors must agree on about a [supervisor.Policy].
package policies

import "github.com/oriel-stream/oriel/supervisor"

// RetriesByDefault reports whether a policy sets neither attempts nor a backoff. Time, and not a count, then limits retries.
func RetriesByDefault(p supervisor.Policy) bool {
	return p.Attempts == 0 && p.Backoff == 0 && p.MaxBackoff == 0
}
