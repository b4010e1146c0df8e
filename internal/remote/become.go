package remote

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/pylib/shellwords"
)

var (
	// suPrompt matches an unfinished line that asks for a password. su takes no prompt of our choosing,
	// and speaks the host's language.
	suPrompt = regexp.MustCompile(`(?i)(pass|kennwort|wachtwoord|contrase|senha|has[łl]o|heslo|jelsz|l[öo]senord|` +
		`adgangskode|salasana|parol|lozinka|geslo|sandi|pasahitza|slaptažodis|mật khẩu|парол|лозинка|κωδικ|συνθηματ|` +
		`סיסמה|ססמה|密码|密碼|口令|パスワード|암호|비밀번호|शब्दकूट|कूटशब्द)[^\n]*[:：] ?$`)
	doasPrompt      = regexp.MustCompile(`^\r?(doas \(.*\) password|Password): ?$`)
	wantsTerminal   = regexp.MustCompile(`must have a tty|must be run from a terminal|must be a tty|terminal is required|a tty is required`)
	wantsPassword   = regexp.MustCompile(`a password is required|authentication is required|doas: Auth\w+ required`)
	refusedPassword = regexp.MustCompile(`(?i)authentication fail|incorrect password|su: sorry`)
)

func (b Become) active() bool { return b != Become{} }

// String leaves out the password.
func (b Become) String() string { return b.Method + " to " + b.User }

func (b Become) withDefaults() Become {
	if b.active() {
		b.Method, b.User = cmp.Or(b.Method, "sudo"), cmp.Or(b.User, "root")
	}
	return b
}

// StartsLoginShell reports whether the flags ask for the user's profile and home folder, as "sudo -i" and "su -" do.
func (b Become) StartsLoginShell() bool {
	if b.Plugin != nil || b.Method == "doas" {
		return false
	}
	letter, switches := "i", "AbBEHikKnNPSs"
	if b.Method == "su" {
		letter, switches = "l", "flmpP"
	}
	words, _ := shellwords.Split(b.Program + " " + b.Flags) // validate reports a mistake
	return slices.ContainsFunc(words, func(word string) bool {
		letters, isFlag := strings.CutPrefix(word, "-")
		leading := letters[:len(letters)-len(strings.TrimLeft(letters, switches))]
		return word == "-" || word == "--login" || (isFlag && strings.Contains(leading, letter))
	})
}

// isGuest reports whether an agent that works as b must not stay between tasks. Its process would keep
// the user's account in use, and hold one of the few sessions that sshd allows.
func (b Become) isGuest() bool { return b.active() && (b.User != "root" || b.StartsLoginShell()) }

func (b Become) validate() error {
	switch {
	case b.Plugin == nil && !slices.Contains([]string{"", "sudo", "su", "doas"}, b.Method):
		return diag.Errorf(diag.Pos{}, "the become method '%s' is not supported", b.Method).WithHint("use sudo, su or doas")
	case strings.HasPrefix(b.User, "-"):
		return fmt.Errorf("'%s' is not a user's name", b.User)
	case strings.ContainsAny(b.Password, "\n\x00"):
		return fmt.Errorf("a become password cannot hold a line break")
	}
	if _, err := shellwords.Split(b.Flags); err != nil {
		return fmt.Errorf("cannot read the become flags %q: %w", b.Flags, err)
	}
	return nil
}

func sudoPrompt(mark string) string { return "[" + mark + "] password:" }

// wrap returns a script that runs the command inner as the user.
func (b Become) wrap(inner, mark string) string {
	program := cmp.Or(b.Program, "exec "+b.Method)
	user := shellwords.Quote(b.User)
	if b.Method == "su" {
		return program + " " + b.Flags + " " + user + " -c " + shellwords.Quote("exec "+inner)
	}
	if b.Method == "doas" {
		return program + " " + b.doasFlags() + " -u " + user + " " + inner
	}
	return program + " " + b.sudoFlags() + " -p " + shellwords.Quote(sudoPrompt(mark)) + " -u " + user + " " + inner
}

// CommandLine shows how the user is changed, for people to read.
func (b Become) CommandLine() string {
	b = b.withDefaults()
	if b.Plugin != nil {
		return b.String()
	}
	if b.Method == "doas" {
		return strings.Join(strings.Fields(cmp.Or(b.Program, b.Method)+" "+b.doasFlags()+" -u "+b.User), " ")
	}
	if b.Method == "su" {
		return strings.Join(strings.Fields(cmp.Or(b.Program, b.Method)+" "+b.Flags+" "+b.User), " ")
	}
	return cmp.Or(b.Program, b.Method) + " " + b.sudoFlags() + " -u " + b.User
}

// doasFlags keeps doas from asking for a password that we do not have.
func (b Become) doasFlags() string {
	if b.Password == "" {
		return b.Flags + " -n"
	}
	return b.Flags
}

// sudoFlags makes sure that sudo asks for a password where we can hear it, and that it may ask if we have one.
func (b Become) sudoFlags() string {
	flags, _ := shellwords.Split(cmp.Or(b.Flags, "-H -S -n")) // validate has checked them
	if b.Password != "" {
		for i, flag := range flags {
			if len(flag) > 1 && flag[0] == '-' && strings.Trim(flag[1:], "AbBEHikKnNPSs") == "" {
				flags[i] = strings.ReplaceAll(flag, "n", "")
			}
		}
		flags = slices.DeleteFunc(flags, func(flag string) bool { return flag == "-" || flag == "--non-interactive" })
	}
	if !slices.Contains(flags, "-S") && !slices.Contains(flags, "-A") {
		flags = append(flags, "-S")
	}
	return shellwords.Join(flags)
}

// asks reports whether line, which is still unfinished, is the method's password prompt.
func (b Become) asks(line, mark string) bool {
	if b.Prompts != "" {
		isAsked := func(prompt string) bool { return strings.Contains(strings.ToLower(line), strings.ToLower(prompt)) }
		return slices.ContainsFunc(strings.Split(b.Prompts, "\n"), isAsked)
	}
	if b.Method == "su" {
		return suPrompt.MatchString(line)
	}
	if b.Method == "doas" {
		return doasPrompt.MatchString(line)
	}
	return strings.Contains(line, sudoPrompt(mark))
}

func (b Become) missingPassword() error {
	return diag.Errorf(diag.Pos{}, "Missing %s password", b.Method).
		WithHint("give the become password, or let this user run %s without one", b.Method)
}

func (b Become) wrongPassword() error {
	whose := "the password of the user who logs in"
	if b.Method == "su" {
		whose = "the password of " + b.User
	}
	return diag.Errorf(diag.Pos{}, "Incorrect %s password", b.Method).WithHint("%s wants %s", b.Method, whose)
}

// needsTerminalError is a refusal that a terminal would overcome.
type needsTerminalError struct{ error }

// refusal explains why the method exited without running anything, from what it said.
func (b Become) refusal(said string, gavePassword bool) error {
	err := fmt.Errorf("cannot become %s through %s%s", b.User, b.Method, said)
	switch {
	case wantsTerminal.MatchString(said):
		return needsTerminalError{err}
	case !gavePassword && wantsPassword.MatchString(said):
		return b.missingPassword()
	case gavePassword && refusedPassword.MatchString(said):
		return b.wrongPassword()
	}
	return err
}
