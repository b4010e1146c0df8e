package archive

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/slipway-project/slipway/internal/host/change"
	"github.com/slipway-project/slipway/internal/host/process"
)

// tarArchive is worked by the host's GNU tar, because users pass it options of their own.
type tarArchive struct {
	Job
	program string
	members []string
	// plain is a copy of the archive without its compression, if there is one.
	plain string
}

func openTar(ctx context.Context, format Format, job Job) (_ *tarArchive, err error) {
	job.Env = job.Env.With("LC_ALL=C")
	a := &tarArchive{Job: job}
	var found bool
	if a.program, found = job.Env.FindTool("gtar"); !found {
		if a.program, found = job.Env.FindTool("tar"); !found {
			return nil, errors.New("Unable to find required 'gtar' or 'tar' binary in the path")
		}
	}
	if format == TarGzip {
		a.plain = inflate(job)
	}
	defer func() {
		if err != nil {
			a.Close()
		}
	}()
	listed, err := a.Env.Run(ctx, a.command("--list", "--quoting-style=c")...)
	if err != nil {
		return nil, err
	}
	if listed.Code != 0 {
		if version, _ := a.Env.Run(ctx, a.program, "--version"); !strings.Contains(version.Stdout, "GNU") {
			return nil, fmt.Errorf("Command %q is not GNU tar. GNU tar required.", a.program)
		}
		return nil, fmt.Errorf("Command %q could not handle archive: Unable to list files in the archive: %s", a.program, listed.Stderr)
	}
	for line := range strings.Lines(listed.Stdout) {
		// With -v among the options, the name follows the owner and size.
		quoted, err := strconv.QuotedPrefix(strings.ReplaceAll(line[max(strings.IndexByte(line, '"'), 0):], `\?`, `\077`))
		if err != nil {
			return nil, fmt.Errorf("cannot read this line of the archive's listing: %s", line)
		}
		if name, _ := strconv.Unquote(quoted); strings.TrimLeft(name, "/") != "" {
			a.members = append(a.members, strings.TrimLeft(name, "/"))
		}
	}
	if a.members == nil {
		return nil, fmt.Errorf("Command %q found no files in archive. Empty archive files are not supported.", a.program)
	}
	return a, nil
}

func (a *tarArchive) command(operation ...string) []string {
	argv := slices.Concat([]string{a.program}, operation, []string{"-C", a.Dest, "--force-local", "--show-transformed-names"}, a.Options)
	for _, pattern := range a.Exclude {
		argv = append(argv, "--exclude="+strings.TrimRight(pattern, "/"))
	}
	return slices.Concat(argv, []string{"-f", cmp.Or(a.plain, a.Source), "--"}, a.Include)
}

func (a *tarArchive) Members() []string { return a.members }

func (a *tarArchive) Close() error {
	if a.plain == "" {
		return nil
	}
	return os.Remove(a.plain)
}

func (a *tarArchive) Differences(ctx context.Context) (differences []string, err error) {
	ran, err := a.Env.Run(ctx, a.command("--diff")...)
	isRoot := os.Getuid() == 0
	matters := map[string]bool{
		"Uid differs": isRoot && !a.OwnOwner, "Gid differs": isRoot && !a.OwnGroup, "Mode differs": !a.OwnMode,
		"Mod time differs": true, "Size differs": true, "Contents differ": true, "Symlink differs": true, "File type differs": true,
		"No such file or directory": true,
	}
	for line := range strings.Lines(ran.Stdout + ran.Stderr) {
		line = strings.TrimSuffix(line, "\n")
		// tar reports a member with no name for each folder that --strip-components removes.
		if cut := strings.LastIndex(line, ": "); cut >= 0 && matters[line[cut+2:]] && !strings.Contains(line, ": : ") {
			differences = append(differences, line)
		}
	}
	return differences, err
}

func (a *tarArchive) Extract(ctx context.Context) ([]string, process.Result, error) {
	argv := a.command("--extract")
	if a.KeepNewer {
		argv = a.command("--extract", "--keep-newer-files")
	}
	ran, err := change.Produce(ctx, change.Tree(a.Dest), func() (process.Result, error) { return a.Env.Run(ctx, argv...) })
	argv[len(argv)-len(a.Include)-2] = a.Source
	return argv, ran, err
}
