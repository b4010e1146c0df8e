package packages

import (
	"context"
	"errors"
	"strings"
)

// Debconf holds the answers to a Debian package's questions.
type Debconf struct {
	Host
	Package string
}

// Answers returns each question with its answer. Passwords are hidden.
func (d Debconf) Answers(ctx context.Context) (answers [][2]string, err error) {
	text, err := d.query(ctx, "debconf-show", "--", d.Package)
	for _, line := range lines(text) {
		question, answer, _ := strings.Cut(line, ":")
		answers = append(answers, [2]string{strings.Trim(question, "* "), strings.TrimSpace(answer)})
	}
	return answers, err
}

// Password returns an answer that Answers hides.
func (d Debconf) Password(ctx context.Context, question string) (string, error) {
	out, err := d.feed(ctx, "GET "+question+"\n", []string{"debconf-communicate", d.Package})
	_, answer, _ := strings.Cut(strings.TrimSuffix(out.Stdout, "\n"), " ")
	return answer, err
}

// Set answers a question.
func (d Debconf) Set(ctx context.Context, question, kind, answer string, seen bool) (err error) {
	line := strings.TrimRight(strings.Join([]string{d.Package, question, kind, answer}, " "), "\n")
	if strings.Contains(strings.ReplaceAll(line, "\\\n", ""), "\n") {
		return errors.New("a debconf answer cannot have several lines")
	}
	_, err = d.commit(ctx, line+"\n", []string{"debconf-set-selections"}, when(!seen, "-u"))
	return err
}
