package githubsim

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"unicode/utf8"
)

var longDescription = invalid("description is too long (maximum is 140 characters)")

func (in input) hasLongDescription() bool { return utf8.RuneCountInString(in.Description) > 140 }

func (s *Server) listStatuses(c *call) reply {
	statuses := filter(c.repo.statuses, func(st *status) bool { return !st.run && st.commit == c.PathValue("sha") })
	slices.Reverse(statuses)
	return page(s, c, "page", statuses, s.statusJSON)
}

func (s *Server) postStatus(c *call, commit string) reply {
	same := filter(c.repo.statuses, func(st *status) bool { return !st.run && st.commit == commit && st.name == c.in.Context })
	switch {
	case c.in.hasLongDescription():
		return longDescription
	case slices.ContainsFunc([]rune(c.in.Description), func(r rune) bool { return r > 0xFFFF }):
		return invalid("description doesn't accept 4-byte Unicode")
	case len(same) >= 1000:
		return invalid("This SHA and context has reached the maximum number of statuses.")
	}
	st := &status{
		id: s.nextID(), creator: c.who.user, commit: commit,
		name: c.in.Context, state: c.in.State, description: c.in.Description, url: c.in.TargetURL,
	}
	c.repo.statuses = append(c.repo.statuses, st)
	return reply{http.StatusCreated, s.statusJSON(st)}
}

func (s *Server) listCheckRuns(c *call, commit string) reply {
	runs := filter(c.repo.statuses, func(st *status) bool {
		return st.run && st.commit == commit && c.wants("check_name", st.name) && c.wants("app_id", strconv.Itoa(appID))
	})
	slices.Reverse(runs)
	if c.query("filter") != "all" {
		seen := map[string]int{}
		runs = filter(runs, func(st *status) bool { seen[st.name]++; return seen[st.name] == 1 })
	}
	listed := page(s, c, "page", runs, func(st *status) object { return s.checkRunJSON(c.repo, st) })
	return reply{http.StatusOK, object{"total_count": len(runs), "check_runs": listed.body}}
}

// putCheckRun creates or updates a check run. One that has a conclusion stays completed.
func (s *Server) putCheckRun(c *call) reply {
	in, code := c.in, http.StatusOK
	run := last(c.repo.statuses, func(st *status) bool { return st.run && st.id == c.number("id") })
	switch {
	case c.who.installation == "":
		return refuse(http.StatusForbidden, "You must authenticate via a GitHub App.")
	case len(in.Output.Summary) > 65535:
		return invalid("Only 65535 characters are allowed in summary.")
	case in.Status == "completed" && in.Conclusion == "":
		return invalid("conclusion wasn't supplied.")
	case c.Method == http.MethodPost && !s.hasCommit(c.repo, in.HeadSHA):
		return invalid("No commit found for SHA: " + in.HeadSHA)
	case c.Method == http.MethodPost:
		run, code = &status{id: s.nextID(), run: true, commit: in.HeadSHA, progress: "queued"}, http.StatusCreated
		c.repo.statuses = append(c.repo.statuses, run)
	case run == nil:
		return notFound
	}
	run.name, run.url = cmp.Or(in.Name, run.name), cmp.Or(in.DetailsURL, run.url)
	run.description, run.summary = in.Output.Title, in.Output.Summary
	run.progress, run.conclusion = cmp.Or(in.Status, run.progress), cmp.Or(in.Conclusion, run.conclusion)
	if run.conclusion != "" {
		run.progress = "completed"
	}
	return reply{code, s.checkRunJSON(c.repo, run)}
}

func (s *Server) withDeployments(handle handler) handler {
	return func(c *call) reply {
		if s.limits.NoDeployments {
			return forbidden
		}
		return handle(c)
	}
}

func (s *Server) listDeployments(c *call) reply {
	deployments := filter(c.repo.deployments, func(d *deployment) bool {
		return c.wants("sha", d.Commit) && c.wants("environment", d.Environment) && c.wants("task", d.task)
	})
	slices.Reverse(deployments)
	return page(s, c, "page", deployments, s.deploymentJSON)
}

func (s *Server) postDeployment(c *call) reply {
	failing := last(c.repo.statuses, func(st *status) bool { return st.commit == c.in.Ref && st.verdict() != "success" })
	switch {
	case !s.hasCommit(c.repo, c.in.Ref):
		return invalid("No ref found for: " + c.in.Ref)
	case (c.in.AutoMerge == nil || *c.in.AutoMerge) && !s.contains(c.repo, c.in.Ref, "main"):
		return reply{http.StatusAccepted, object{"message": "Auto-merged main into the ref on deployment."}}
	case c.in.RequiredContexts == nil && failing != nil:
		return refuse(http.StatusConflict, "Conflict: Commit status checks failed.")
	}
	d := &deployment{s.nextID(), cmp.Or(c.in.Task, "deploy"), Deployment{Commit: c.in.Ref, Environment: c.in.Environment}}
	c.repo.deployments = append(c.repo.deployments, d)
	return reply{http.StatusCreated, s.deploymentJSON(d)}
}

func (s *Server) postDeploymentStatus(c *call) reply {
	d := last(c.repo.deployments, func(d *deployment) bool { return d.id == c.number("id") })
	switch {
	case d == nil:
		return notFound
	case c.in.hasLongDescription():
		return longDescription
	}
	d.States = append(d.States, c.in.State)
	return reply{http.StatusCreated, s.entity(s.nextID(), "url deployment_url target_url repository_url", object{
		"state": c.in.State, "description": c.in.Description, "creator": s.userJSON(c.who.user),
	})}
}
