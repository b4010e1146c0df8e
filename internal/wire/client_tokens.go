package wire

// allReleased is the payload of a goodbye after which the agent need keep nothing.
const allReleased = "released"

// Issue returns a token for a request to this agent. The agent keeps that request's outcome until Release.
func (c *Client) Issue() Token {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unreleased++
	return NewToken()
}

// Release lets the agent drop an outcome. Call it at most once for a token. The word travels with the next frame.
func (c *Client) Release(token Token) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.unreleased--
	c.released = append(c.released, token[:]...)
	c.leaveIfRetired()
}

// Retire sends the agent no more requests, and ends it once those that it has are answered and released.
func (c *Client) Retire() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.retired = true
	c.leaveIfRetired()
}

// leaveIfRetired needs the lock.
func (c *Client) leaveIfRetired() {
	if c.retired && len(c.calls) == 0 && c.unreleased == 0 {
		c.close()
	}
}

// withReleases puts the tokens that have been released before a frame.
func (c *Client) withReleases(sealed []byte) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.released) == 0 {
		return sealed
	}
	both := append(newFrame(frameRelease, 0, c.released), sealed...)
	c.released = c.released[:0]
	return both
}

// IsAllReleased reports whether every token that was issued has been released.
func (c *Client) IsAllReleased() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.unreleased == 0
}

func (c *Client) goodbye() []byte {
	if c.IsAllReleased() {
		return newFrame(frameGoodbye, 0, []byte(allReleased))
	}
	return newFrame(frameGoodbye, 0, nil)
}
