//! Sending an unsaved request as if it stood beside a saved item.

use crate::resolved::auth_of;
use crate::send::SendSpec;
use crate::workspace::{Auth, Item, Request, WorkspaceError, WorkspaceReader};

/// An unsaved request with the variables of `place`, and with its auth unless it has its own.
pub fn placed(
    mut request: Request,
    place: Option<&Item>,
    workspace: &WorkspaceReader,
) -> Result<SendSpec, WorkspaceError> {
    let Some(place) = place else {
        return Ok(SendSpec::unsaved(request));
    };
    if request.auth == Auth::Inherit {
        request.auth = auth_of(workspace, place)?.0;
    }
    let mut folder = place.path.clone();
    if !place.is_folder() {
        request
            .variables
            .clone_from(&workspace.request(&place.path)?.variables);
        folder = place.path.parent().unwrap_or(folder);
    }
    Ok(SendSpec::unsaved(request).within(folder))
}
