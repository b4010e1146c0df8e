package lab

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/slipway-project/slipway/internal/diag"
)

const (
	// format is the version of a lab's record, and of the layout of its folder.
	format     = 1
	recordFile = "lab.json"
)

var (
	// ErrNoSuchLab is in the chain of the error for a lab that does not exist.
	ErrNoSuchLab = errors.New("there is no lab")

	labName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.-]{0,39}$`)
	labID   = regexp.MustCompile(`^[0-9a-f]{8}$`)
)

// Store is the folder that holds labs and the cache of images.
type Store struct {
	Dir string
	// Progress, if set, is told what slow steps are doing.
	Progress func(line string)
}

// DefaultStore is the folder that SLIPWAY_LAB_DIR names, or /var/lib/slipway/lab.
func DefaultStore() Store {
	return Store{Dir: cmp.Or(os.Getenv("SLIPWAY_LAB_DIR"), "/var/lib/slipway/lab")}
}

// path is absolute and, once the store exists, free of links.
func (s Store) path(parts ...string) string {
	root, err := filepath.Abs(s.Dir)
	if err != nil {
		root = s.Dir
	}
	if resolved, err := filepath.EvalSymlinks(root); err == nil {
		root = resolved
	}
	return filepath.Join(append([]string{root}, parts...)...)
}

// CacheDir holds what labs share, and can be made again.
func (s Store) CacheDir() string { return s.path("cache") }

func checkName(name string) error {
	if !labName.MatchString(name) {
		return diag.Errorf(diag.Pos{}, "%q cannot be a lab's name", name).WithHint("use up to 40 letters, digits, dots, dashes and underscores")
	}
	return nil
}

// Names lists the labs, including any that a crash left unfinished.
func (s Store) Names() ([]string, error) {
	if err := checkSystem(); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(s.path("labs"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if entry.IsDir() && checkName(entry.Name()) == nil {
			names = append(names, entry.Name())
		}
	}
	return names, nil
}

// Open reads a lab's record. It needs no root.
func (s Store) Open(name string) (*Lab, error) {
	if err := cmp.Or(checkSystem(), checkName(name)); err != nil {
		return nil, err
	}
	l := &Lab{Name: name, dir: s.path("labs", name)}
	path := filepath.Join(l.dir, recordFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		names, _ := s.Names()
		return nil, diag.Errorf(diag.Pos{}, "%w '%s'", ErrNoSuchLab, name).WithHint("make one with 'slipway lab up'").Suggesting(name, names)
	} else if err != nil {
		return nil, err
	}
	err = json.Unmarshal(data, l)
	if l.Format > format {
		return nil, diag.Errorf(diag.Pos{File: path}, "the lab '%s' has format %d, and this Slipway knows only %d", name, l.Format, format).
			WithHint("use the newer Slipway that made it")
	}
	if err == nil {
		err = l.checkRecord()
	}
	if err != nil {
		return nil, diag.Errorf(diag.Pos{File: path}, "the record of the lab '%s' is damaged: %w", name, err).
			WithHint("mend it, or restart the machine and delete %s", l.dir)
	}
	return l, nil
}

// checkRecord makes sure that a damaged record cannot point Down at what is not the lab's.
func (l *Lab) checkRecord() error {
	if l.Format != format || !labID.MatchString(l.ID) || !l.Subnet.Addr().Is4() {
		return errors.New("its format, id or subnet is missing")
	}
	for _, place := range l.Group {
		if filepath.Base(place.Dir) != l.groupName() {
			return fmt.Errorf("%s is not its control group", place.Dir)
		}
	}
	return nil
}

func (l *Lab) groupName() string { return "slipway-lab-" + l.ID }

func (l *Lab) save() error {
	data, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	return replaceFile(filepath.Join(l.dir, recordFile), append(data, '\n'), 0o644)
}

// replaceFile writes a file whole or not at all. The caller holds the lab's lock.
func replaceFile(path string, content []byte, mode fs.FileMode) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		os.Remove(file.Name())
		return err
	}
	return os.Rename(file.Name(), path)
}
