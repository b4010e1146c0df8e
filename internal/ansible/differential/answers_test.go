package differential

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// theirOutcomes asks Ansible, unless the folder that ANSWERS names has its answer to these cases from an earlier run.
// Ansible is the slow side, so that makes it cheap to try a fix on a seed that found a difference.
func (p pair) theirOutcomes(t *testing.T, cases []object) (outcomes []string) {
	folder := os.Getenv("ANSWERS")
	if folder == "" {
		return p.theirs.outcomes(t, cases)
	}
	file := filepath.Join(folder, fmt.Sprintf("2.%d-%x.json", p.minor, sha256.Sum256([]byte(text(cases)))))
	if kept, err := os.ReadFile(file); err == nil && json.Unmarshal(kept, &outcomes) == nil {
		return outcomes
	}
	outcomes = p.theirs.outcomes(t, cases)
	if err := os.WriteFile(file, []byte(text(outcomes)), 0o600); err != nil {
		t.Fatal(err)
	}
	return outcomes
}
