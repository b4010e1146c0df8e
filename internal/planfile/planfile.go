// Package planfile is the format in which a plan is kept until it is applied, and knows whether what it rested on has changed.
//
// A file is the line "slipway plan 1", and then JSON that is sealed with the key of the user's records.
package planfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/slipway-project/slipway/internal/atomicfile"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/record"
)

const (
	magic  = "slipway plan "
	header = magic + "1\n"
)

// Plan is what it takes to carry out a plan, and to tell whether it still holds.
type Plan struct {
	// Args are the command line of the real run, from the program's name on. Env and Dir are as in record.Start.
	Args []string `json:"args"`
	Env  []string `json:"env"`
	Dir  string   `json:"dir"`
	// Sources has a fingerprint of each file, folder and environment variable that was read on the controller.
	Sources map[string]string `json:"sources"`
	// Variables has one of each host's variables.
	Variables map[string]string `json:"variables"`
	Hosts     []Host            `json:"hosts"`
}

// Host is what a plan read on one machine.
type Host struct {
	Name  string            `json:"name"`
	Route record.Route      `json:"route"`
	Reads map[string]string `json:"reads"`
}

// CheckPlace returns an error unless a plan can be written at path, and would replace nothing but another plan.
func CheckPlace(path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(path))
		return err
	} else if err != nil {
		return err
	}
	defer file.Close()
	start := make([]byte, len(magic))
	if n, err := io.ReadFull(file, start); string(start[:n]) != magic && !errors.Is(err, io.EOF) { // an empty file is from mktemp
		return diag.Errorf(diag.Pos{}, "%s is there already, and is not a plan", path).WithHint("choose another name, such as site.plan")
	}
	return nil
}

// Write makes the file at path.
func (p *Plan) Write(store record.Store, path string) error {
	encoded, _ := json.Marshal(p) // they are plain structs
	sealed, err := store.Seal(header, encoded)
	if err == nil {
		err = atomicfile.Write(path, sealed, 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot write the plan %s: %w", path, err)
	}
	return nil
}

// Read opens what Write has made.
func Read(store record.Store, path string) (*Plan, error) {
	sealed, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("there is no file %s; 'slipway plan -o FILE' makes a plan", path)
	case err != nil:
		return nil, err
	case !bytes.HasPrefix(sealed, []byte(magic)):
		return nil, fmt.Errorf("%s is not a plan; 'slipway plan -o FILE' makes one", path)
	case !bytes.HasPrefix(sealed, []byte(header)):
		return nil, fmt.Errorf("%s is a plan of a later Slipway", path)
	}
	plan := &Plan{}
	encoded, err := store.Unseal(header, sealed)
	if err == nil {
		err = json.Unmarshal(encoded, plan)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the plan %s: %w", path, err)
	}
	return plan, nil
}
