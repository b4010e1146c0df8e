package record

import "strings"

// trie is a set of texts, in which a search costs the same however many there are. The zero value is empty.
type trie struct {
	// label is the text between its parent and this node. isEnd is set if a member ends here.
	label    string
	isEnd    bool
	children map[byte]*trie
}

func (t *trie) add(text string) {
	for text != "" {
		child := t.children[text[0]]
		if child == nil {
			if t.children == nil {
				t.children = map[byte]*trie{}
			}
			child = &trie{label: text}
			t.children[text[0]] = child
		}
		common := 0
		for common < min(len(text), len(child.label)) && text[common] == child.label[common] {
			common++
		}
		if common < len(child.label) {
			rest := &trie{label: child.label[common:], isEnd: child.isEnd, children: child.children}
			*child = trie{label: text[:common], children: map[byte]*trie{rest.label[0]: rest}}
		}
		t, text = child, text[common:]
	}
	t.isEnd = true
}

// longestPrefix returns the length of the longest member that text starts with, or 0.
func (t *trie) longestPrefix(text string) (longest int) {
	for at := 0; at < len(text); {
		if t = t.children[text[at]]; t == nil || !strings.HasPrefix(text[at:], t.label) {
			break
		}
		if at += len(t.label); t.isEnd {
			longest = at
		}
	}
	return longest
}
