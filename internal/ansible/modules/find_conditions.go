package modules

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/slipway-project/slipway/internal/host/charset"
	"github.com/slipway-project/slipway/internal/host/files"
	"github.com/slipway-project/slipway/internal/pylib/pyre"
	"github.com/slipway-project/slipway/internal/value"
)

// fileTest is one of find's conditions.
type fileTest func(path string, info *files.Info) (bool, error)

// fileTests returns the conditions that the options ask for, the cheap ones first.
func (t *task) fileTests() (tests []fileTest, err error) {
	for _, build := range []func() (fileTest, error){t.kindTest, t.nameTest, t.ageTest, t.sizeTest, t.modeTest, t.contentTest} {
		if test, err := build(); err != nil {
			return nil, err
		} else if test != nil {
			tests = append(tests, test)
		}
	}
	return tests, nil
}

func (t *task) kindTest() (fileTest, error) {
	kind, limited := map[string]uint32{"file": unix.S_IFREG, "directory": unix.S_IFDIR, "link": unix.S_IFLNK}[t.Str("file_type")]
	return func(_ string, info *files.Info) (bool, error) { return !limited || info.Is(kind), nil }, nil
}

func (t *task) nameTest() (fileTest, error) {
	var compiled pyre.Cache
	matchesAny := func(patterns []string, name string) (bool, error) {
		if !t.Bool("use_regex") {
			return slices.ContainsFunc(patterns, func(pattern string) bool { return pyre.Glob(pattern, name) }), nil
		}
		for _, pattern := range patterns {
			re, err := compiled.Compile(pattern, 0)
			if err != nil {
				return false, err
			}
			if match, err := re.Match(name); match != nil || err != nil {
				return err == nil, err
			}
		}
		return false, nil
	}
	patterns, excludes := t.Strings("patterns"), t.Strings("excludes")
	return func(path string, _ *files.Info) (bool, error) {
		if excluded, err := matchesAny(excludes, filepath.Base(path)); excluded || err != nil {
			return false, err
		} else if len(patterns) == 0 {
			return true, nil
		}
		return matchesAny(patterns, filepath.Base(path))
	}, nil
}

// threshold reads an option such as "-2d": at least that much, or at most if it is negative.
func (t *task) threshold(option string, units map[string]float64) (func(float64) bool, error) {
	text := strings.ToLower(t.Str(option))
	digits := strings.TrimRight(text, "abcdefghijklmnopqrstuvwxyz")
	count, err := strconv.ParseInt(digits, 10, 64)
	unit, known := units[text[len(digits):]]
	if err != nil || !known {
		return nil, withKeys(errors.New("failed to process "+option), option, t.Str(option))
	}
	limit := float64(count) * unit
	return func(amount float64) bool { return (limit >= 0 && amount >= limit) || (limit < 0 && amount <= -limit) }, nil
}

func (t *task) ageTest() (fileTest, error) {
	if !t.Has("age") {
		return nil, nil
	}
	within, err := t.threshold("age", map[string]float64{"": 1, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400})
	now := time.Now()
	return func(_ string, info *files.Info) (bool, error) {
		stamp := info.Mtim
		switch t.Str("age_stamp") {
		case "atime":
			stamp = info.Atim
		case "ctime":
			stamp = info.Ctim
		}
		return within(now.Sub(time.Unix(stamp.Unix())).Seconds()), nil
	}, err
}

func (t *task) sizeTest() (fileTest, error) {
	if !t.Has("size") {
		return nil, nil
	}
	within, err := t.threshold("size", map[string]float64{"": 1, "b": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40})
	return func(_ string, info *files.Info) (bool, error) {
		return !info.IsRegular() || within(float64(info.Size)), nil
	}, err
}

func (t *task) modeTest() (fileTest, error) {
	given := t.Args.Get("mode")
	if !value.Truthy(given) {
		return nil, nil
	}
	text, isString := value.AsString(given)
	if !isString {
		return nil, fmt.Errorf("argument 'mode' is not a string and conversion is not allowed, value is of type %s", value.TypeName(given))
	}
	mode, err := files.ParseMode(text)
	bits, exact := mode.Apply(0, false), t.Bool("exact_mode")
	return func(_ string, info *files.Info) (bool, error) {
		return (exact && info.Permissions() == bits) || (!exact && info.Permissions()&bits != 0), nil
	}, err
}

func (t *task) contentTest() (fileTest, error) {
	re, err := t.regexp("contains", 0)
	if re == nil || t.Str("file_type") != "file" {
		return nil, err
	}
	return func(path string, _ *files.Info) (bool, error) {
		text, err := t.readDecoded(path)
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
			return false, nil
		} else if err != nil {
			return false, err
		}
		if t.Bool("read_whole_file") {
			match, err := re.Search(text)
			return match != nil, err
		}
		for line := range strings.Lines(text) {
			if match, err := re.Match(line); match != nil || err != nil {
				return match != nil, err
			}
		}
		return false, nil
	}, nil
}

// readDecoded reads a file as Python's text mode does, which turns every line end into \n.
func (t *task) readDecoded(path string) (string, error) {
	encoding, err := charset.Lookup(t.Str("encoding"))
	if err != nil {
		return "", err
	}
	data, err := files.Read(t.at(path), files.ReadLimit)
	if err != nil {
		return "", err
	}
	if !encoding.Valid(data) {
		return "", fmt.Errorf("Failed to read the file %s due to an encoding error. current encoding: %s", path, cmp.Or(t.Str("encoding"), "utf-8"))
	}
	text, err := encoding.Decode(data)
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), err
}
