//! The demo's one variant.

use anyhow::Result;

use super::Variants;
use crate::check::StoreContents;
use crate::check::record::Cause;
use crate::exit;
use crate::questions::Planted;
use crate::remedy::Variant;
use crate::remedy::variant::KEEP_OLD_NOTES;
use crate::store::Target;
use crate::store::consent::IndexConsent;
use crate::systems::demo::Demo;

#[derive(Default)]
pub struct DemoVariants(IndexConsent);

impl Variants for DemoVariants {
    fn suggestions(&self, cause: Cause, _: &StoreContents) -> Vec<Variant> {
        Vec::from_iter((cause >= Cause::CutOff).then(|| Variant::change(KEEP_OLD_NOTES)))
    }

    fn prepare(&mut self, variants: &[Variant]) -> Result<Vec<usize>> {
        match variants == [Variant::change(KEEP_OLD_NOTES)] {
            true => Ok(vec![0]),
            false => Err(exit::usage(format!("the demo can try only --change {KEEP_OLD_NOTES}"))),
        }
    }

    fn open(&mut self, variant: &Variant, planted: &[Planted]) -> Result<Box<dyn Target>> {
        Ok(Box::new(Demo::new(variant.has_passages(), planted)))
    }

    fn index_consent(&self) -> &IndexConsent {
        &self.0
    }
}
