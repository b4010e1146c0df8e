// Package checktest holds one test, under the tag lab. It runs every module and every state in check mode
// on a lab host, and proves that each predicts its change and that none makes it.
package checktest
