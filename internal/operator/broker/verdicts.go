package broker

import (
	"context"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
)

// verdictLifetime is how long the API server's word on a token is reused.
const verdictLifetime = time.Second

// verdict is what the API server said of a token, and until when that is believed.
type verdict[T any] struct {
	value   T
	expires time.Time
}

// remember reuses a recent success of ask. A refusal is never remembered.
func remember[T any](s *Server, key string, ask func() (T, error)) (verdict[T], error) {
	cached, _ := s.verdicts.Get(key)
	if known, ok := cached.(verdict[T]); ok && time.Now().Before(known.expires) {
		return known, nil
	}
	value, err := ask()
	if err != nil {
		return verdict[T]{}, err
	}
	fresh := verdict[T]{value: value, expires: time.Now().Add(verdictLifetime)}
	s.verdicts.Set(key, fresh, verdictLifetime)
	return fresh, nil
}

// reviewToken asks the API server whom a token stands for. It is valid only if it was made for the audience.
func (s *Server) reviewToken(ctx context.Context, token, audience string) (user authenticationv1.UserInfo, valid bool, err error) {
	review := &authenticationv1.TokenReview{
		Spec: authenticationv1.TokenReviewSpec{Token: token, Audiences: []string{audience}},
	}
	if err := s.Client.Create(ctx, review); err != nil {
		return user, false, err
	}
	valid = review.Status.Authenticated && slices.Contains(review.Status.Audiences, audience)
	return review.Status.User, valid, nil
}
