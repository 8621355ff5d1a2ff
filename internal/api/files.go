package api

import (
	"bytes"
	"context"
	"io"
	"mime"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/pawl-runtime/pawl/internal/access"
	"github.com/pawl-runtime/pawl/internal/hub"
	"github.com/pawl-runtime/pawl/internal/resource"
)

const bytesType = "application/octet-stream"

type pathInput struct {
	Path string `query:"path" required:"true" maxLength:"4096" doc:"From the session's directory, or absolute."`
}

type directoryInput struct {
	Paging
	Path string `query:"path" maxLength:"4096" doc:"By default the session's directory."`
}

func (a *API) fileRoutes() {
	people := inSession().and(users())

	route(a, op{people, "GET /v1/sessions/{id}/files", "listFiles", "List a directory of the workspace"}, http.StatusOK,
		inWorkspace(a, func(_ context.Context, w *hub.Workspace, in *directoryInput) (resource.Page[resource.File], error) {
			paths, err := w.List(in.Path)
			if err != nil {
				return resource.Page[resource.File]{}, err
			}
			page, err := pageOf(paths, in.Paging)
			return resource.PageOf(w.Describe(page.Items), page.Next), err
		}))

	download(a, op{inSession(), "GET /v1/sessions/{id}/file", "getFile", "Download a file of the workspace; a limited key gets only artifacts"},
		bytesType, nil, inWorkspace(a, a.getFile))

	route(a, op{people, "PUT /v1/sessions/{id}/file", "putFile", "Make or replace a file of the workspace"}, http.StatusOK,
		inWorkspace(a, func(ctx context.Context, w *hub.Workspace, in *with[resource.Upload]) (resource.File, error) {
			if err := a.hub.MayDirect(access.From(ctx), sessionOf(ctx)); err != nil {
				return resource.File{}, err
			}
			return w.Write(in.Body)
		}))

	action(a, op{people, "DELETE /v1/sessions/{id}/file", "deleteFile", "Delete a file of the workspace"}, func(ctx context.Context, in *pathInput) error {
		if err := a.hub.MayDirect(access.From(ctx), sessionOf(ctx)); err != nil {
			return err
		}
		w, err := a.hub.Workspace(ctx, sessionOf(ctx))
		if err != nil {
			return err
		}
		defer w.Close()
		return w.Delete(in.Path)
	})

	route(a, op{inSession(), "GET /v1/sessions/{id}/artifacts", "listArtifacts", "List the files that the session's turns made or changed"}, http.StatusOK,
		inWorkspace(a, func(ctx context.Context, w *hub.Workspace, in *Paging) (resource.Page[resource.File], error) {
			paths, err := a.session(ctx).Changed(ctx)
			if err != nil {
				return resource.Page[resource.File]{}, err
			}
			return pageOf(w.Describe(paths), *in)
		}))

	route(a, op{inSession(), "GET /v1/sessions/{id}/attachments", "listAttachments", "List the images and PDFs in the conversation"}, http.StatusOK,
		func(ctx context.Context, _ *none) (resource.Page[resource.StoredFile], error) {
			return whole(a.hub.Attachments(ctx, sessionOf(ctx)))
		})

	download(a, op{inSession(), "GET /v1/sessions/{id}/attachments/{attachment}", "getAttachment", "Download an image or a PDF of the conversation"},
		"*/*", nil, func(ctx context.Context, _ *none) (http.HandlerFunc, error) {
			f, err := a.hub.Attachment(ctx, sessionOf(ctx), param(ctx, "attachment"))
			return func(w http.ResponseWriter, r *http.Request) {
				// An import can claim any type.
				w.Header().Set("Content-Type", bytesType)
				if slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf"}, f.Type) {
					w.Header().Set("Content-Type", f.Type)
				}
				serveFile(w, r, f.Name, time.Time{}, bytes.NewReader(f.Data))
			}, err
		})
}

func inWorkspace[I, O any](a *API, handle func(context.Context, *hub.Workspace, *I) (O, error)) func(context.Context, *I) (O, error) {
	return func(ctx context.Context, in *I) (out O, _ error) {
		w, err := a.hub.Workspace(ctx, sessionOf(ctx))
		if err != nil {
			return out, err
		}
		defer w.Close()
		return handle(ctx, w, in)
	}
}

func (a *API) getFile(ctx context.Context, w *hub.Workspace, in *pathInput) (http.HandlerFunc, error) {
	if access.From(ctx).Limited() {
		paths, err := a.session(ctx).Changed(ctx)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(w.Describe(paths), func(f resource.File) bool { return f.Path == in.Path && f.Kind == "file" }) {
			return nil, resource.NotFound("artifact", in.Path)
		}
	}
	f, info, err := w.Open(in.Path)
	return func(w http.ResponseWriter, r *http.Request) {
		defer f.Close()
		serveFile(w, r, in.Path, info.ModTime(), f)
	}, err
}

// serveFile has a browser save the file. Shown, a page that an agent wrote would run as this site's.
func serveFile(w http.ResponseWriter, r *http.Request, name string, modified time.Time, content io.ReadSeeker) {
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": filepath.Base(name)}))
	http.ServeContent(w, r, "", modified, content)
}
