package githubsim

import (
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"

	"golang.org/x/oauth2"
)

// grant is a sign-in whose code has not been used.
type grant struct{ login, challenge string }

// AddOAuthApp lets people sign in through the App.
func (s *Server) AddOAuthApp(callback string) (clientID, secret string, _ error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.callback, s.grants = callback, map[string]grant{}
	return ClientID, ClientSecret, nil
}

// ReadToken returns a personal access token.
func (s *Server) ReadToken(login string) (string, error) { return personalToken(login), nil }

// authorize asks who is there, with no password, and sends them back with a code.
func (s *Server) authorize(w http.ResponseWriter, request *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch login := request.PostFormValue("user_name"); {
	case request.FormValue("client_id") != ClientID || s.callback == "" || request.FormValue("redirect_uri") != s.callback:
		http.Error(w, "The redirect_uri is not associated with this application.", http.StatusNotFound)
	case s.users[key(login)] == nil:
		fmt.Fprint(w, `<!doctype html><form method="post"><input id="user_name" name="user_name"><button>Authorize</button></form>`)
	default:
		code := rand.Text()
		s.grants[code] = grant{login, request.FormValue("code_challenge")}
		http.Redirect(w, request, s.callback+"?"+url.Values{"code": {code}, "state": {request.FormValue("state")}}.Encode(), http.StatusFound)
	}
}

// exchange answers as GitHub does unless asked for JSON: with a form, and with 200 even for an error.
func (s *Server) exchange(w http.ResponseWriter, request *http.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	granted, known := s.grants[request.FormValue("code")]
	delete(s.grants, request.FormValue("code"))
	answer := url.Values{"access_token": {personalToken(granted.login)}, "token_type": {"bearer"}}
	switch {
	case request.FormValue("client_id") != ClientID || request.FormValue("client_secret") != ClientSecret:
		answer = url.Values{"error": {"incorrect_client_credentials"}}
	case !known || granted.challenge != oauth2.S256ChallengeFromVerifier(request.FormValue("code_verifier")):
		answer = url.Values{"error": {"bad_verification_code"}}
	}
	w.Header().Set("Content-Type", "application/x-www-form-urlencoded")
	fmt.Fprint(w, answer.Encode())
}
