// Package alternatives manages the links of update-alternatives, as Debian and Red Hat have it.
package alternatives

import (
	"context"
	"regexp"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// Follower is a link that changes with the main one. Red Hat's program does not tell its Link.
type Follower struct{ Name, Path, Link string }

// Choice is something that a group's link can lead to.
type Choice struct {
	Path, Family string
	Priority     int
	Followers    []Follower
}

// Group is a link and its choices. One that does not exist has none.
type Group struct {
	Link, Current string
	Manual        bool
	Choices       map[string]*Choice
}

// Manager changes one group. A refusal is a *tool.Error.
type Manager struct {
	Env  process.Environment
	Name string
}

// Read describes the group.
func (m Manager) Read(ctx context.Context) (Group, error) {
	shown, err := tool.Ask(ctx, tool.InEnglish(m.Env), "update-alternatives", "--display", m.Name)
	if err != nil || shown.Code != 0 {
		return Group{}, err
	}
	return parseDisplay(m.Name, shown.Stdout), nil
}

func parseDisplay(name, text string) Group {
	heading, body, _ := strings.Cut(text, "\n")
	group := Group{Manual: strings.Contains(strings.TrimPrefix(heading, name), "manual"), Choices: map[string]*Choice{}}
	choiceLine := regexp.MustCompile(`^(/.*) - (?:family (\S+) )?priority (-?\d+)`)
	followerLine := regexp.MustCompile(`^(?:slave|follower) (\S+?)( is|:) (.*)`)
	links, choice := map[string]string{}, &Choice{}
	for line := range strings.Lines(body) {
		line = strings.TrimSpace(line)
		if path, found := strings.CutPrefix(line, "link currently points to "); found {
			group.Current = path
		} else if link, found := strings.CutPrefix(line, "link "+name+" is "); found {
			group.Link = link
		} else if f := choiceLine.FindStringSubmatch(line); f != nil {
			choice = &Choice{Path: f[1], Family: f[2]}
			choice.Priority, _ = strconv.Atoi(f[3])
			group.Choices[choice.Path] = choice
		} else if f := followerLine.FindStringSubmatch(line); f != nil && f[2] == " is" {
			links[f[1]] = f[3]
		} else if f != nil && f[3] != "(null)" {
			choice.Followers = append(choice.Followers, Follower{f[1], f[3], links[f[1]]})
		}
	}
	return group
}

// Install adds or redefines a choice.
func (m Manager) Install(ctx context.Context, link string, choice Choice) error {
	args := []string{"--install", link, m.Name, choice.Path, strconv.Itoa(choice.Priority)}
	if choice.Family != "" {
		args = append(args, "--family", choice.Family)
	}
	for _, f := range choice.Followers {
		args = append(args, "--slave", f.Link, f.Name, f.Path)
	}
	return m.run(ctx, args...)
}

// Remove drops a choice.
func (m Manager) Remove(ctx context.Context, path string) error {
	return m.run(ctx, "--remove", m.Name, path)
}

// Select pins the link to a path, or to a family.
func (m Manager) Select(ctx context.Context, choice string) error {
	return m.run(ctx, "--set", m.Name, choice)
}

// Automate lets the priorities decide.
func (m Manager) Automate(ctx context.Context) error { return m.run(ctx, "--auto", m.Name) }

func (m Manager) run(ctx context.Context, args ...string) error {
	_, err := tool.Change(ctx, tool.InEnglish(m.Env), "update-alternatives", args...)
	return err
}
