//! Tools behind one type, and tools that are defined at run time.

use std::fmt;
use std::sync::{Arc, OnceLock};

use async_trait::async_trait;
use serde_json::Value;

use super::{Effects, GatedEngine, Tool, ToolContext, ToolError, ToolOutput, arguments, schema};

/// A tool whose name and schema are known only at run time, such as a flow. Prefer [`Tool`].
#[async_trait]
pub trait DynamicTool: Send + Sync + 'static {
    /// See [`Tool::NAME`].
    fn name(&self) -> &str;

    /// See [`Tool::DESCRIPTION`].
    fn description(&self) -> &str;

    /// See [`Tool::EFFECTS`].
    fn effects(&self) -> Effects;

    /// The JSON Schema of the arguments. It is asked for once, and made portable.
    fn schema(&self) -> Value;

    /// Makes one call. `arguments` is a JSON object whose keys were checked against the schema.
    async fn call(&self, arguments: &str, context: &ToolContext) -> Result<ToolOutput, ToolError>;

    /// See [`Tool::is_read_only`].
    fn is_read_only(&self, _arguments: &str, _engine: &GatedEngine) -> bool {
        self.effects() == Effects::Reads
    }
}

/// Any tool; cheap to clone. Make one with `.into()` from a [`Tool`], or with
/// [`dynamic`](Self::dynamic).
#[derive(Clone)]
pub struct AnyTool(Arc<ToolWithSchema<dyn DynamicTool>>);

struct ToolWithSchema<T: ?Sized> {
    /// What arguments are checked against.
    schema: OnceLock<Value>,
    brief: OnceLock<Value>,
    tool: T,
}

impl AnyTool {
    /// Wraps a tool that is defined at run time.
    pub fn dynamic(tool: impl DynamicTool) -> Self {
        let schema = OnceLock::new();
        Self(Arc::new(ToolWithSchema {
            schema,
            brief: OnceLock::new(),
            tool,
        }))
    }

    /// The name.
    pub fn name(&self) -> &str {
        self.0.tool.name()
    }

    /// What it does and when to use it.
    pub fn description(&self) -> &str {
        self.0.tool.description()
    }

    /// The most that a call can do.
    pub fn effects(&self) -> Effects {
        self.0.tool.effects()
    }

    /// The schema of the arguments: an object at the root, no `$ref`, `items` on every array.
    pub fn schema(&self) -> &Value {
        (self.0.brief).get_or_init(|| schema::briefly(self.whole_schema().clone()))
    }

    fn whole_schema(&self) -> &Value {
        self.0
            .schema
            .get_or_init(|| schema::portable(self.0.tool.schema()))
    }

    /// Whether a call with these arguments changes nothing.
    pub fn is_read_only(&self, arguments: &str, engine: &GatedEngine) -> bool {
        arguments::fit(arguments, self.whole_schema())
            .is_ok_and(|fitted| self.0.tool.is_read_only(&fitted, engine))
    }

    /// Checks the arguments, puts a declared outside effect to the gate, and makes the call. The
    /// result is the caller's to mask, as a session does.
    pub async fn call(
        &self,
        arguments: &str,
        context: &ToolContext,
    ) -> Result<ToolOutput, ToolError> {
        let fitted = arguments::fit(arguments, self.whole_schema())?;
        if let Effects::Outside(action) = self.effects() {
            let description = format!("{} {fitted}", self.name());
            context.engine().admit(action, description).await?;
        }
        self.0.tool.call(&fitted, context).await
    }
}

impl fmt::Debug for AnyTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AnyTool").field(&self.name()).finish()
    }
}

impl<T: Tool> From<T> for AnyTool {
    fn from(tool: T) -> Self {
        Self::dynamic(Typed(tool))
    }
}

struct Typed<T>(T);

#[async_trait]
impl<T: Tool> DynamicTool for Typed<T> {
    fn name(&self) -> &str {
        T::NAME
    }

    fn description(&self) -> &str {
        T::DESCRIPTION
    }

    fn effects(&self) -> Effects {
        T::EFFECTS
    }

    fn schema(&self) -> Value {
        schema::derive::<T::Args>()
    }

    async fn call(&self, arguments: &str, context: &ToolContext) -> Result<ToolOutput, ToolError> {
        let args = arguments::parse(arguments)?;
        self.0.call(args, context).await
    }

    fn is_read_only(&self, arguments: &str, engine: &GatedEngine) -> bool {
        arguments::parse(arguments).is_ok_and(|args| self.0.is_read_only(&args, engine))
    }
}
