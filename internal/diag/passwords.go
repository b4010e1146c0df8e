package diag

import (
	"regexp"
	"strings"
)

// passwordInURL matches from "://" to the "@" that ends a password. A password may hold a slash that its
// user forgot to encode, but digits and then a slash are a port, as in "https://host:8443/repo@v1".
var passwordInURL = regexp.MustCompile(`(://[^\s:/\[]*:)(?:[^\s/]+|\d*[^\s\d/]\S*?)@`)

// MaskPasswords hides the password of each URL in text, as in "https://deploy:********@host".
func MaskPasswords(text string) string {
	if !strings.Contains(text, "://") {
		return text
	}
	return passwordInURL.ReplaceAllString(text, "${1}********@")
}
