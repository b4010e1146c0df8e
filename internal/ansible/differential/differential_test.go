package differential

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"

	"github.com/slipway-project/slipway/internal/ansible/rules"
)

// number reads a setting, which the Makefile passes in the environment.
func number(t *testing.T, name string) int {
	n, err := strconv.Atoi(os.Getenv(name))
	if err != nil {
		t.Fatalf("%s must be a number: %v", name, err)
	}
	return n
}

// contextLines is enough to show the whole of a small case.
const contextLines = 40

// generator makes one kind of case.
type generator struct {
	draw func(dice) object
	// packSize is how many cases share a run. It is smaller where a case can end the run, since the rest are then read again.
	packSize     int
	ownsAccounts bool
}

func TestLanguage(t *testing.T) { compare(t, generator{draw: languageCase, packSize: 50}) }

func TestFiles(t *testing.T) { compare(t, generator{draw: fileCase, packSize: 125}) }

func TestSequences(t *testing.T) { compare(t, generator{draw: sequenceCase, packSize: 50}) }

func TestAccounts(t *testing.T) {
	if os.Getenv("THROWAWAY") == "" {
		t.Skip("this changes accounts: run it as root on a throw-away machine, with THROWAWAY=1")
	}
	compare(t, generator{draw: accountCase, packSize: 50, ownsAccounts: true})
}

// pair is a real Ansible, and Slipway under that release's rules.
type pair struct {
	theirs, ours program
	minor        int
}

func newPair(t *testing.T, peer string, ownsAccounts bool) pair {
	version, err := exec.Command(peer, "--version").Output()
	match := regexp.MustCompile(`core 2\.(\d+)`).FindSubmatch(version)
	if match == nil {
		t.Fatalf("%s gave no version: %v", peer, err)
	}
	minor, _ := strconv.Atoi(string(match[1]))
	shims := t.TempDir()
	if output, err := exec.Command(os.Getenv("SLIPWAY"), "shims", shims).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	env := []string{"SLIPWAY_NO_RECORD=1", "SLIPWAY_LOOK_AHEAD=always", "SLIPWAY_COMPAT=" + max(rules.Release(minor), rules.Oldest).String()}
	ours := program{[]string{filepath.Join(shims, "ansible-playbook")}, env, ownsAccounts}
	return pair{program{[]string{peer}, nil, ownsAccounts}, ours, minor}
}

// differences returns a diff for each case, which is empty if the two agree.
func (p pair) differences(t *testing.T, cases []object) (diffs []string) {
	theirs, ours := p.theirOutcomes(t, cases), p.ours.outcomes(t, cases)
	for i := range cases {
		want, got := byHost(withoutLinkSizes(theirs[i])), byHost(withoutLinkSizes(ours[i]))
		diff, err := udiff.ToUnified("ansible", "slipway", want, udiff.Lines(want, got), contextLines)
		if err != nil {
			t.Fatal(err)
		}
		diffs = append(diffs, diff)
	}
	return diffs
}

// shrink takes things out of a case for as long as it still differs. The smallest variants are tried first.
func (p pair) shrink(t *testing.T, c object, diff string) (object, string) {
	var variants []object
	for _, variant := range smaller(c) {
		variants = append(variants, variant.(object))
	}
	slices.SortStableFunc(variants, func(a, b object) int { return len(text(a)) - len(text(b)) })
	for pack := range slices.Chunk(variants, 8) {
		for i, found := range p.differences(t, pack) {
			if found != "" && p.knownDifference(pack[i], found) == "" {
				return p.shrink(t, pack[i], found)
			}
		}
	}
	return c, diff
}

func compare(t *testing.T, g generator) {
	if os.Getenv("PEERS") == "" {
		t.Skip("run this with 'make differential'")
	}
	for peer := range strings.FieldsSeq(os.Getenv("PEERS")) {
		p := newPair(t, peer, g.ownsAccounts)
		t.Run(fmt.Sprintf("2.%d", p.minor), func(t *testing.T) {
			cases := make([]object, number(t, "CASES"))
			for i := range cases {
				cases[i] = g.draw(dice{rand.New(rand.NewPCG(uint64(number(t, "SEED")), uint64(i))), p.minor})
			}
			p.report(t, cases, g.packSize)
		})
	}
}

func (p pair) report(t *testing.T, cases []object, packSize int) {
	unknown, known := 0, map[string]int{}
	for pack := range slices.Chunk(cases, packSize) {
		for i, diff := range p.differences(t, pack) {
			if diff == "" {
				continue
			}
			c := pack[i]
			if reason := p.knownDifference(c, diff); reason != "" {
				known[reason]++
				continue
			}
			if unknown++; unknown <= number(t, "SHRINK") { // the others are shown whole
				c, diff = p.shrink(t, c, diff)
			}
			t.Errorf("%s\n%s", text(c), diff)
		}
	}
	t.Logf("seed %d: %d cases, %d differ, and these differ as documented: %v", number(t, "SEED"), len(cases), unknown, known)
}

func TestSmallerDropsOneOptionalThing(t *testing.T) {
	task := object{fields{"debug": 1}, fields{"when": true}}
	got := text(smaller(list{task, "last"}))
	if want := `[["last"],[{"debug":1},"last"],[{"debug":1,"when":true}]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
