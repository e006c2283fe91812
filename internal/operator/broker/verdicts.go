package broker

import (
	"time"
)

// verdictLifetime is how long the API server's word on a token is reused.
const verdictLifetime = time.Second

// remember reuses a recent success of ask.
func remember[T any](s *Server, key string, ask func() (T, error)) (T, error) {
	if verdict, ok := s.verdicts.Get(key); ok {
		return verdict.(T), nil
	}
	verdict, err := ask()
	if err == nil {
		s.verdicts.Set(key, verdict, verdictLifetime)
	}
	return verdict, err
}
